import type { Breach } from "../api/model";
import { count } from "../format";
import { href } from "../location";
import { Badge } from "../ui/Notice";
import { Denied, Subline, type Column } from "../ui/Table";
import { IdentityLink } from "./cells";

export const countColumns: Column<{ requests: number; denied: number }>[] = [
  { title: "Requests", kind: "number", cell: (row) => count(row.requests) },
  { title: "Denied", kind: "number", cell: (row) => <Denied n={row.denied} /> },
];

export function ExplainLink({ breach: { identity } }: { breach: Breach }) {
  // Envoy's own files limit a descriptor, and the explanation knows only the policy.
  if (identity.startsWith("descriptor:")) return null;
  return (
    <Subline>
      <a href={href("/explain", { identity })}>Why?</a>
    </Subline>
  );
}

export function callerAndLimit(breach: Breach) {
  return (
    <>
      <IdentityLink {...breach} />
      <Subline>
        <BreachedLimit breach={breach} />
      </Subline>
    </>
  );
}

export function BreachedLimit({ breach }: { breach: Breach }) {
  return (
    <>
      <code>{breach.limit_name}</code> {breach.shadow && <Badge tone="warn">Shadow</Badge>}
    </>
  );
}
