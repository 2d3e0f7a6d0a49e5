import { api, data } from "../../api/client";
import type { Customer } from "../../api/model";
import { useQuery } from "../../api/query";
import { customers } from "../../api/resources";
import type { operations } from "../../api/schema";
import { month, rps } from "../../format";
import { useParam } from "../../location";
import { CustomerBadges, CustomerLink } from "../../parts/cells";
import { tierName, useTiers } from "../../parts/tiers";
import { NewButton, useActions } from "../../ui/Editors";
import { Filter, Search } from "../../ui/Filters";
import { Empty, NoMatch } from "../../ui/Loaded";
import { Badge } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { None, Subline } from "../../ui/Table";
import { CustomerEditors, states } from "./CustomerEditors";

type Sort = NonNullable<operations["list-customers"]["parameters"]["query"]>["sort"];

export function Customers() {
  const q = useParam("q");
  const tier = useParam("tier");
  const state = useParam("state") as Customer["state"] | undefined;
  const sort = (useParam("sort") ?? "name") as Sort;
  const cursor = useParam("cursor");
  const list = useQuery(
    () =>
      data(api.GET("/customers", { params: { query: { q, tier, state, sort, cursor, limit: pageSize } } })),
    [q, tier, state, sort, cursor],
    { keepPrevious: true },
  );
  const tiers = useTiers().data ?? [];
  const actions = useActions(customers, (customer) => customer.name);
  return (
    <Page
      title="Customers"
      about="Companies that are measured first, and limited only when you say so."
      actions={<NewButton noun="customer" />}
    >
      <Card
        actions={
          <>
            <Search label="Search customers" />
            <Filter
              param="tier"
              label="Tier"
              choices={[["", "Any tier"], ...tiers.map(({ id, name }) => [id, name] as const)]}
            />
            <Filter param="state" label="State" choices={[["", "Any state"], ...states]} />
          </>
        }
      >
        <PagedTable
          label="Customers"
          query={list}
          sortedBy={sort}
          rowKey={(customer) => customer.id}
          columns={[
            {
              title: "Name",
              kind: "text",
              sort: "name",
              cell: name,
            },
            { title: "ID", minor: true, sort: "id", cell: (c) => <code class="muted">{c.id}</code> },
            { title: "Tier", kind: "text", minor: true, sort: "tier", cell: (c) => tierName(tiers, c.tier) },
            { title: "State", sort: "state", cell: (c) => <CustomerBadges customer={c} /> },
            {
              title: "Last month's p95",
              kind: "number",
              minor: true,
              sort: "-p95",
              cell: ({ last_monthly_p95: last }) => (last ? rps(last.p95_rps) : <None />),
            },
            actions,
          ]}
          empty={
            (q ?? tier ?? state) ? (
              <NoMatch />
            ) : (
              <Empty icon="customers" title="No customers yet">
                Create one and bind its address ranges. Its traffic is then measured, and no longer limited as
                anonymous.
              </Empty>
            )
          }
        />
      </Card>
      <CustomerEditors />
    </Page>
  );
}

function name({ id, name, tier_fit: fit }: Customer) {
  return (
    <>
      <CustomerLink id={id} name={name} /> {fit?.above_tier && <Badge tone="warn">Above tier</Badge>}
      {fit?.above_tier && (
        <Subline>
          Offered p95 of {rps(fit.p95_offered_rps)} in {month(fit.period)}
        </Subline>
      )}
    </>
  );
}
