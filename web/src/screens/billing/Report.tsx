import { api, csvUrl, data } from "../../api/client";
import type { ReportRow } from "../../api/model";
import { useQuery } from "../../api/query";
import { serverNow } from "../../clock";
import { iso, month } from "../../format";
import { href, useParam } from "../../location";
import { customerUrl } from "../../parts/cells";
import { figureColumns } from "../../parts/figures";
import { Button } from "../../ui/Button";
import { Empty } from "../../ui/Loaded";
import { Badge } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { Subline } from "../../ui/Table";

/** The month that is some months after another, both written as 2026-02. */
function shifted(period: string, months: number): string {
  const start = new Date(period);
  return iso(start.setUTCMonth(start.getUTCMonth() + months)).slice(0, 7);
}

export function Report() {
  const running = iso(serverNow()).slice(0, 7);
  const period = useParam("period")?.match(/^2\d{3}-(0[1-9]|1[0-2])$/)?.[0] ?? shifted(running, -1);
  const cursor = useParam("cursor");
  const list = useQuery(
    () => data(api.GET("/reports/monthly", { params: { query: { period, cursor, limit: pageSize } } })),
    [period, cursor],
  );
  const turn = (months: number) => href("/report", { period: shifted(period, months) });
  return (
    <Page
      title="Monthly report"
      about="What to invoice: the 95th percentile of what each customer was served."
      actions={
        <Button kind="primary" icon="download" download href={csvUrl("/reports/monthly", { period })}>
          Download CSV
        </Button>
      }
    >
      <Card
        title={month(period)}
        about={period < running ? undefined : "Still running, so its figures will change."}
        actions={
          <>
            <Button icon="left" href={turn(-1)}>
              Earlier
            </Button>
            <Button icon="right" href={turn(1)} disabled={period >= running}>
              Later
            </Button>
          </>
        }
      >
        <PagedTable
          label="Customers"
          query={list}
          rowKey={(row) => row.customer}
          columns={[
            { title: "Customer", kind: "text", cell: customer },
            ...figureColumns(list.data?.items ?? [], (row) =>
              href(customerUrl(row.customer), { period, revisions: period }),
            ),
          ]}
          empty={
            <Empty icon="report" title="No customers yet">
              The report has a row for each customer.
            </Empty>
          }
        />
      </Card>
    </Page>
  );
}

function customer({ customer: id, name, contact, deleted, period }: ReportRow) {
  return (
    <>
      <a href={href(customerUrl(id), { period })}>{name}</a> {deleted && <Badge>Deleted</Badge>}
      {contact && (
        <Subline>
          <span class="minor">{contact}</span>
        </Subline>
      )}
    </>
  );
}
