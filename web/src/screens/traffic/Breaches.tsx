import { api, data } from "../../api/client";
import type { Breach } from "../../api/model";
import { useQuery } from "../../api/query";
import { count, second } from "../../format";
import { useParam } from "../../location";
import { limitCell } from "../../parts/activity";
import { IdentityLink, sourceName, sources } from "../../parts/cells";
import { LookUp } from "../../parts/LookUp";
import { Filter } from "../../ui/Filters";
import { Empty, NoMatch } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";

export function Breaches() {
  return (
    <Page
      title="Breaches"
      about="Who was denied, the latest first. An identity gets at most one entry a minute."
    >
      <Card
        actions={
          <>
            <LookUp />
            <Filter param="source" label="Source" choices={[["", "Any source"], ...sources]} />
          </>
        }
      >
        <BreachList />
      </Card>
    </Page>
  );
}

/** Every breach, or one identity's. */
export function BreachList({ identity }: { identity?: string }) {
  const source = useParam("source") as Breach["source"] | undefined;
  const cursor = useParam("cursor");
  const list = useQuery(
    () =>
      data(
        api.GET("/breaches", {
          params: { query: { identity, source, cursor, order: "desc", limit: pageSize } },
        }),
      ),
    [identity, source, cursor],
    { every: cursor ? undefined : 5000 },
  );
  return (
    <PagedTable
      label="Breaches"
      query={list}
      rowKey={(row) => list.data?.items.indexOf(row) ?? 0}
      columns={[
        { title: "Time (UTC)", kind: "time", cell: (row) => second(row.timestamp) },
        !identity && {
          title: "Identity",
          kind: "text",
          cell: (row) => <IdentityLink identity={row.identity} />,
        },
        !identity && { title: "Known by", minor: true, cell: (row) => sourceName(row.source) },
        { title: "Limit", minor: !identity, cell: limitCell },
        { title: "Denials", kind: "number", cell: (row) => count(row.count) },
      ]}
      empty={source ? <NoMatch /> : <Empty icon="check" title="No breaches" />}
    />
  );
}
