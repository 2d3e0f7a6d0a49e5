import { useState } from "preact/hooks";
import type { BreakdownRow } from "../api/model";
import { useQuery } from "../api/query";
import { serverNow } from "../clock";
import { count, percent } from "../format";
import { useParam } from "../location";
import { Button } from "../ui/Button";
import { Empty, Loaded } from "../ui/Loaded";
import { Meter } from "../ui/Meter";
import { Card } from "../ui/Page";
import { Denied, Subline, Table } from "../ui/Table";
import type { UsageSource } from "./source";
import { wholeDaysOf } from "./span";

const kinds = {
  binding: "Address range",
  token: "Token",
  ingest: "Ingested logs",
  other: "Such as imported usage, or checks that name the customer",
};

const firstRows = 8;
const moreRows = 100;

/** Which of a customer's ranges, tokens and logs its traffic came from, in the period that the URL names. */
export function BreakdownCard({ source }: { source: UsageSource }) {
  const span = wholeDaysOf(useParam("period"), serverNow());
  const { from, to } = span;
  const query = useQuery(() => source.read("breakdown", { from, to }).then(sumByOrigin), [source, from, to], {
    every: 15_000,
  });
  return (
    <Card
      title="Where it came from"
      about={span.title}
      actions={source.csvButton("breakdown", "the breakdown by day", span)}
    >
      <Loaded query={query}>{(origins) => <Origins origins={origins} />}</Loaded>
    </Card>
  );
}

const originOf = (row: BreakdownRow) => `${row.kind} ${row.id}`;

/** Adds up the days of each origin, and puts the busiest first. */
function sumByOrigin(days: BreakdownRow[]): BreakdownRow[] {
  const sums = new Map<string, BreakdownRow>();
  for (const day of days) {
    const { requests = 0, denied = 0 } = sums.get(originOf(day)) ?? {};
    sums.set(originOf(day), { ...day, requests: requests + day.requests, denied: denied + day.denied });
  }
  return [...sums.values()].sort((a, b) => b.requests - a.requests);
}

function Origins({ origins }: { origins: BreakdownRow[] }) {
  const [shown, setShown] = useState(firstRows);
  const total = origins.reduce((sum, origin) => sum + origin.requests, 0);
  return (
    <>
      <Table
        label="Breakdown"
        rows={origins.slice(0, shown)}
        rowKey={originOf}
        columns={[
          { title: "Origin", kind: "text", cell: name },
          {
            title: "Share",
            minor: true,
            cell: (row) => (
              <>
                <Meter part={row.requests} total={total} tone="info" /> {percent(row.requests, total)}
              </>
            ),
          },
          { title: "Requests", kind: "number", cell: (row) => count(row.requests) },
          { title: "Denied", kind: "number", cell: (row) => <Denied n={row.denied} /> },
        ]}
        empty={<Empty title="Nothing to break down in this period" />}
      />
      {origins.length > shown && (
        <div class="pager">
          <span class="muted">and {count(origins.length - shown)} more</span>
          <Button onClick={() => setShown(shown + moreRows)}>Show more</Button>
        </div>
      )}
    </>
  );
}

function name({ kind, id, label }: BreakdownRow) {
  return (
    <>
      {label || id || "Other"}
      <Subline>
        {kinds[kind]} {kind === "token" && label && <code>{id}</code>}
      </Subline>
    </>
  );
}
