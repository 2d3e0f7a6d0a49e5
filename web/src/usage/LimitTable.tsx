import type { Standing } from "../api/model";
import { count, duration } from "../format";
import { Empty } from "../ui/Loaded";
import { Badge } from "../ui/Notice";
import { None, Table } from "../ui/Table";
import { Meter } from "../parts/cells";

/** Where a caller stands against each of its limits. */
export function LimitTable({ standings }: { standings: Standing[] }) {
  return (
    <Table
      label="Limits"
      rows={standings}
      rowKey={(row) => standings.indexOf(row)}
      columns={[
        { title: "Limit", kind: "text", cell: name },
        {
          title: "Used",
          minor: true,
          cell: ({ limit, remaining }) => (
            <Meter part={limit - remaining} total={limit} tone={remaining > 0 ? "info" : "bad"} />
          ),
        },
        {
          title: "Remaining",
          kind: "number",
          cell: (row) => `${count(row.remaining)} of ${count(row.limit)}`,
        },
        {
          title: "More in",
          kind: "number",
          cell: (row) => (row.reset > 0 && row.remaining < row.limit ? duration(row.reset, 2) : <None />),
        },
      ]}
      empty={<Empty title="No limit applies" />}
    />
  );
}

function name(standing: Standing) {
  return (
    <div class="row">
      <code>{standing.limit_name}</code>
      {standing.site && <Badge>Whole site</Badge>}
      {standing.shadow && <Badge tone="warn">Shadow</Badge>}
    </div>
  );
}
