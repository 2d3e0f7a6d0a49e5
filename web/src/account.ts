import { createContext } from "preact";
import { useContext, useEffect } from "preact/hooks";
import { api, data } from "./api/client";
import type { Session } from "./api/model";
import { Problem } from "./api/problem";
import { useQuery, type Query } from "./api/query";
import { useEvent } from "./events";

export const SignedIn = createContext<Session | undefined>(undefined);

/** Whether to offer changes. The server is what refuses a viewer's. */
export function useCanWrite(): boolean {
  return useContext(SignedIn)?.role === "admin";
}

/** Who the server says is signed in, or null. Another tab or another admin can change that at any time. */
export function useSession(): Query<Session | null> {
  const query = useQuery(readSession, [], { every: 5000 });
  const { reload } = query;
  useEvent("session-changed", reload);
  useEffect(() => {
    addEventListener("focus", reload);
    return () => removeEventListener("focus", reload);
  }, [reload]);
  return query;
}

async function readSession(): Promise<Session | null> {
  try {
    return await data(api.GET("/session"));
  } catch (cause) {
    if (Problem.of(cause).status === 401) return null;
    throw cause;
  }
}
