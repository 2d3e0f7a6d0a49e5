import type { Callers } from "../../api/model";
import { count } from "../../format";
import { Ago, IdentityLink, sourceName } from "../../parts/cells";
import { Card } from "../../ui/Page";
import { Denied, None, Table } from "../../ui/Table";

/** Everyone who was seen at an address. It shows nothing when that is only the address itself. */
export function CallersCard({ callers }: { callers: Callers }) {
  const { address, items, total } = callers;
  if (items.every(({ identity }) => identity === `ip:${address}`)) return null;
  return (
    <Card
      title="Callers at this address"
      about={
        total > items.length ? `The ${items.length} most denied of ${count(total)}` : "The most denied first"
      }
    >
      <Table
        live
        label="Callers at this address"
        rows={items}
        rowKey={(row) => row.identity}
        columns={[
          { title: "Identity", kind: "text", cell: (row) => <IdentityLink {...row} /> },
          { title: "Known by", minor: true, cell: (row) => sourceName(row.source) },
          { title: "Denials", kind: "number", cell: (row) => <Denied n={row.denials} /> },
          {
            title: "Last denied",
            kind: "number",
            cell: (row) => (row.last_denied ? <Ago time={row.last_denied} /> : <None />),
          },
        ]}
        empty={null}
      />
    </Card>
  );
}
