import createClient from "openapi-fetch";
import { setClock } from "../clock";
import { emit } from "../events";
import { href } from "../location";
import { Problem } from "./problem";
import type { paths } from "./schema";

const baseUrl = "/api/v1";

/** The admin API. A call that fails throws a Problem. */
export const api = createClient<paths, "application/json">({ baseUrl });

api.use({
  async onResponse({ response, schemaPath }) {
    setClock(response);
    if ([401, 403].includes(response.status) && schemaPath !== "/session") emit("session-changed");
    if (!response.ok) throw await Problem.from(response);
  },
  onError: () => new Problem(0, "limiterd does not answer. It may be stopped, or the network may be down."),
});

export type Call<T> = Promise<{ data?: T; response: Response }>;

export async function data<T>(call: Call<T>): Promise<T> {
  return (await call).data as T;
}

/** Reads a list to its end. */
export async function everyPage<T>(
  list: (page: { cursor?: string; limit: number }) => Call<{ items: T[]; next?: string }>,
): Promise<T[]> {
  let items: T[] = [];
  let cursor: string | undefined;
  do {
    const page = await data(list({ cursor, limit: 10_000 }));
    items = items.concat(page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

/** The URL of a download. */
export function apiUrl(path: string, params: Record<string, string> = {}): string {
  return href(baseUrl + path, params);
}

/** The URL of a table as CSV. Without its byte order mark, Excel would misread a name such as Möwe. */
export function csvUrl(path: string, params: Record<string, string | undefined>): string {
  return href(baseUrl + path, { ...params, format: "csv", bom: "true" });
}
