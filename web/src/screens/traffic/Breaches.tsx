import { api, data } from "../../api/client";
import type { Breach } from "../../api/model";
import { useQuery } from "../../api/query";
import { count, second } from "../../format";
import { useParam } from "../../location";
import { BreachedLimit, callerAndLimit, ExplainLink } from "../../parts/activity";
import { sourceName, sources } from "../../parts/cells";
import { LookUp } from "../../parts/LookUp";
import { ActiveFilter, Filter } from "../../ui/Filters";
import { Empty, NoMatch } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";

export function Breaches() {
  return (
    <Page
      title="Breaches"
      about="Who was denied, the latest first. A caller gets at most one entry a minute for each limit."
    >
      <Card
        actions={
          <>
            <LookUp />
            <ActiveFilter param="limit_name" label="Limit" />
            <Filter param="source" label="Source" choices={[["", "Any source"], ...sources]} />
          </>
        }
      >
        <BreachList />
      </Card>
    </Page>
  );
}

/** Every breach, or those of one identity, or of all the callers at one address. */
export function BreachList({
  of: { identity, address } = {},
}: {
  of?: { identity?: string; address?: string };
}) {
  const source = useParam("source") as Breach["source"] | undefined;
  const limitName = useParam("limit_name");
  const cursor = useParam("cursor");
  const list = useQuery(
    () =>
      data(
        api.GET("/breaches", {
          params: {
            query: {
              identity,
              address,
              source,
              limit_name: limitName,
              cursor,
              order: "desc",
              limit: pageSize,
            },
          },
        }),
      ),
    [identity, address, source, limitName, cursor],
    { every: cursor ? undefined : 5000 },
  );
  return (
    <PagedTable
      live
      label="Breaches"
      query={list}
      rowKey={(row) => row.id}
      columns={[
        { title: "Time (UTC)", kind: "time", cell: (row) => second(row.timestamp) },
        identity
          ? { title: "Limit", kind: "text", cell: (row) => <BreachedLimit breach={row} /> }
          : { title: "Caller and limit", kind: "text", cell: callerAndLimit },
        !identity && { title: "Known by", minor: true, cell: (row) => sourceName(row.source) },
        {
          title: "Denials",
          kind: "number",
          cell: (row) => (
            <>
              {count(row.count)}
              <ExplainLink breach={row} />
            </>
          ),
        },
      ]}
      empty={(source ?? limitName) ? <NoMatch /> : <Empty icon="check" title="No breaches" />}
    />
  );
}
