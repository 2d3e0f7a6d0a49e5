import { api, data } from "../../api/client";
import { useQuery } from "../../api/query";
import { serverNow } from "../../clock";
import { hourMs, iso, minute } from "../../format";
import { href, useParam } from "../../location";
import { countColumns } from "../../parts/activity";
import { IdentityLink, sourceName } from "../../parts/cells";
import { LookUp } from "../../parts/LookUp";
import { Button } from "../../ui/Button";
import { Empty } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";

export function Identities() {
  const running = serverNow() - (serverNow() % hourMs);
  const hour = useParam("hour");
  const start = Date.parse(hour ?? "") || running;
  const cursor = useParam("cursor");
  const list = useQuery(
    () => data(api.GET("/identities", { params: { query: { hour, cursor, limit: pageSize } } })),
    [hour, cursor],
    { every: hour ? undefined : 5000 },
  );
  const hourUrl = (time: number) => href("/identities", { hour: time < running ? iso(time) : undefined });
  return (
    <Page title="Identities" about="Who called in each hour, the busiest first." actions={<LookUp />}>
      <Card
        title={hour ? `The hour from ${minute(start)} UTC` : "This hour, live"}
        actions={
          <>
            <Button icon="left" href={hourUrl(start - hourMs)}>
              Earlier
            </Button>
            <Button icon="right" href={hourUrl(start + hourMs)} disabled={!hour}>
              Later
            </Button>
          </>
        }
      >
        <PagedTable
          live
          label="Identities"
          query={list}
          rowKey={(row) => row.identity}
          columns={[
            { title: "Identity", kind: "text", cell: (row) => <IdentityLink {...row} /> },
            { title: "Known by", minor: true, cell: (row) => sourceName(row.source) },
            ...countColumns,
          ]}
          empty={<Empty icon="identities" title="Nobody called in this hour" />}
        />
      </Card>
    </Page>
  );
}
