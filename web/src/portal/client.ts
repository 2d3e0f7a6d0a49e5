import type { Figure, LimitStatus } from "../api/model";
import { Problem } from "../api/problem";
import { setClock } from "../clock";
import { href } from "../location";

/** What the portal tells a caller of itself. */
export interface Me {
  identity: string;
  name: string;
  tier: string;
  plan: { name: string; rps: number | null; burst: number; price: string; currency: string } | null;
  state: "" | "EVALUATION" | "ENFORCEMENT";
  enforce_at: string | null;
  valve_tripped: boolean;
  blocked: boolean;
  blocked_until: string | null;
  limits: LimitStatus[];
  has_history: boolean;
  p95: Figure | null;
  last_monthly_p95: Figure | null;
  action_url: string;
}

/** Calls a path below /me. The URL is relative, since a proxy may serve the portal below a path of its own. */
export async function call(
  bearer: string,
  path: string,
  params: Record<string, string | undefined> = {},
): Promise<Response> {
  if (/[^ -~]/.test(bearer)) throw new Problem(401, "a token has only plain letters, digits and signs");
  const headers: HeadersInit = bearer ? { Authorization: `Bearer ${bearer}` } : {};
  const response = await fetch(href(`api/v1/me${path}`, params), { headers }).catch(() => {
    throw new Problem(0, "The server does not answer. The network may be down.");
  });
  setClock(response);
  if (!response.ok) throw await Problem.from(response);
  return response;
}

export async function readMe(bearer: string): Promise<Me> {
  return (await (await call(bearer, "")).json()) as Me;
}
