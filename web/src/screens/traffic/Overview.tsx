import { api, data } from "../../api/client";
import { useQuery } from "../../api/query";
import { count, month, rate } from "../../format";
import { Ago, CustomerLink, IdentityLink } from "../../parts/cells";
import { callerAndLimit, countColumns, ExplainLink } from "../../parts/activity";
import { LookUp } from "../../parts/LookUp";
import { Empty, Loaded } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { None, Table } from "../../ui/Table";
import { DeliveryNotices } from "../events/DeliveryNotices";
import { Traffic } from "./Traffic";

const busiestRows = 9;
const breachRows = 6;
const every = 5000;

const customerColumn = {
  title: "Customer",
  kind: "text",
  cell: (row: { customer: string; name: string }) => <CustomerLink id={row.customer} name={row.name} />,
} as const;

export function Overview() {
  const attention = useQuery(() => data(api.GET("/overview")), [], { every });
  return (
    <Page title="Overview" actions={<LookUp />}>
      <DeliveryNotices />
      <Traffic />
      <div class="pair">
        <Busiest />
        <LatestBreaches />
        <Card title="Customers above their tier" about="By offered p95, this month or last">
          <Loaded query={attention}>
            {({ above_tier: above }) => (
              <>
                <Table
                  live
                  label="Customers above their tier"
                  rows={above.items}
                  rowKey={(row) => row.customer}
                  columns={[
                    customerColumn,
                    { title: "Month", minor: true, cell: (row) => month(row.period) },
                    { title: "Tier (rps)", kind: "number", cell: (row) => rate(row.tier_rps) },
                    {
                      title: "Offered p95",
                      kind: "number",
                      cell: (row) => <strong class="toned warn">{rate(row.p95_offered_rps)}</strong>,
                    },
                  ]}
                  empty={<Empty icon="check" title="Nobody has outgrown their tier" />}
                />
                <More list={above} />
              </>
            )}
          </Loaded>
        </Card>
        <Card title="Tripped valves" about="Customers in EVALUATION that are being limited now">
          <Loaded query={attention}>
            {({ tripped_valves: tripped }) => (
              <>
                <Table
                  live
                  label="Tripped valves"
                  rows={tripped.items}
                  rowKey={(row) => row.customer}
                  columns={[
                    customerColumn,
                    { title: "Valve (rps)", kind: "number", cell: (row) => rate(row.safety_valve_rps) },
                    { title: "Held to (rps)", kind: "number", cell: (row) => rate(row.held_to_rps) },
                  ]}
                  empty={<Empty icon="check" title="No valve is tripped" />}
                />
                <More list={tripped} />
              </>
            )}
          </Loaded>
        </Card>
      </div>
    </Page>
  );
}

function More({ list }: { list: { items: unknown[]; total: number } }) {
  const more = list.total - list.items.length;
  if (more === 0) return null;
  return (
    <p class="pager">
      <None>and {count(more)} more</None>
    </p>
  );
}

function Busiest() {
  const query = useQuery(
    () => data(api.GET("/identities", { params: { query: { limit: busiestRows } } })),
    [],
    {
      every,
    },
  );
  return (
    <Card title="Busiest this hour" actions={<a href="/identities">All identities</a>}>
      <Loaded query={query}>
        {({ items }) => (
          <Table
            live
            label="Busiest identities"
            rows={items}
            rowKey={(row) => row.identity}
            columns={[
              { title: "Identity", kind: "text", cell: (row) => <IdentityLink {...row} /> },
              ...countColumns,
            ]}
            empty={<Empty icon="identities" title="Nobody has called this hour" />}
          />
        )}
      </Loaded>
    </Card>
  );
}

function LatestBreaches() {
  const query = useQuery(
    () => data(api.GET("/breaches", { params: { query: { order: "desc", limit: breachRows } } })),
    [],
    {
      every,
    },
  );
  return (
    <Card title="Latest breaches" actions={<a href="/breaches">All breaches</a>}>
      <Loaded query={query}>
        {({ items }) => (
          <Table
            live
            label="Latest breaches"
            rows={items}
            rowKey={(row) => row.id}
            columns={[
              { title: "Caller and limit", kind: "text", cell: callerAndLimit },
              {
                title: "When",
                kind: "number",
                cell: (row) => (
                  <>
                    <Ago time={row.timestamp} />
                    <ExplainLink breach={row} />
                  </>
                ),
              },
            ]}
            empty={<Empty icon="check" title="Nobody has been denied" />}
          />
        )}
      </Loaded>
    </Card>
  );
}
