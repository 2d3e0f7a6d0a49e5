import { api, everyPage } from "../../api/client";
import type { Revision } from "../../api/model";
import { useQuery } from "../../api/query";
import { count, minute, rate } from "../../format";
import { useParam } from "../../location";
import { Dialog } from "../../ui/Dialog";
import { closeDialog } from "../../ui/Editors";
import { Empty, Loaded } from "../../ui/Loaded";
import { Card } from "../../ui/Page";
import { Subline, Table } from "../../ui/Table";

const causes: Record<string, string> = {
  period_end: "The period ended",
  late_usage: "Usage arrived late",
  settle: "A cost was settled",
  import: "Usage was imported",
  ingest: "Logs were ingested",
  undo: "An ingest was undone",
};

/** The dialog at ?revisions=PERIOD. */
export function Revisions({ customer }: { customer: string }) {
  const period = useParam("revisions");
  if (!period) return null;
  return (
    <Dialog panel title={`Revisions of ${period}`} onClose={() => closeDialog("revisions")}>
      <div class="form-body">
        <Card>
          <History id={customer} period={period} />
        </Card>
      </div>
    </Dialog>
  );
}

function History({ id, period }: { id: string; period: string }) {
  const query = useQuery(
    () =>
      everyPage((page) =>
        api.GET("/customers/{id}/p95/revisions", { params: { path: { id }, query: { ...page, period } } }),
      ),
    [id, period],
  );
  return (
    <Loaded query={query}>
      {(revisions) => (
        <Table
          label="Revisions"
          rows={revisions.toReversed()}
          rowKey={(row) => row.revision}
          columns={[
            { title: "No.", kind: "narrow", cell: (row) => row.revision },
            { title: "Cause", kind: "text", cell: cause },
            { title: "p95 (rps)", kind: "number", cell: (row) => <strong>{rate(row.p95_rps)}</strong> },
            { title: "Requests", kind: "number", minor: true, cell: (row) => count(row.requests) },
          ]}
          empty={<Empty title="This period has no final figure yet" />}
        />
      )}
    </Loaded>
  );
}

function cause({ cause, reason, time }: Revision) {
  return (
    <>
      {causes[cause] ?? (cause || "Not recorded")}
      {reason && `: ${reason}`}
      {time && <Subline>{minute(time)} UTC</Subline>}
    </>
  );
}
