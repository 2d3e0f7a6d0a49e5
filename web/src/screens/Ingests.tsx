import { useState } from "preact/hooks";
import { useCanWrite } from "../account";
import { api, data } from "../api/client";
import type { Schemas } from "../api/model";
import { useQuery } from "../api/query";
import { sendFile } from "../api/upload";
import { count, minute, plural } from "../format";
import { useParam } from "../location";
import { ImportButton, ImportDialog } from "../parts/ImportDialog";
import { counted, FigureChanges, Lines, OverrideField, Warnings } from "../parts/ImportPreview";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { CheckField, TextField } from "../ui/Field";
import { Disclosure } from "../ui/Group";
import { Form } from "../ui/Form";
import { Card } from "../ui/Page";
import { PagedTable, pageSize } from "../ui/PagedTable";
import { None, Subline } from "../ui/Table";

type Ingest = Schemas["Ingest"];

export function Ingests() {
  const cursor = useParam("cursor");
  const query = useQuery(
    () => data(api.GET("/usage/ingests", { params: { query: { cursor, limit: pageSize } } })),
    [cursor],
  );
  const [undoing, setUndoing] = useState<Ingest>();
  const canWrite = useCanWrite();
  return (
    <Card
      title="CDN logs"
      about="What a CDN answers by itself never reaches limiterd. Its access logs put that traffic on the bill."
      actions={<ImportButton name="ingest">Ingest a log</ImportButton>}
    >
      <PagedTable
        label="Ingested logs"
        query={query}
        rowKey={(ingest) => ingest.id}
        empty={<p class="muted no-ingests">No log has been ingested.</p>}
        columns={[
          {
            title: "Log",
            kind: "text",
            cell: ({ source, file }) => (
              <>
                {source}
                <Subline>{file}</Subline>
              </>
            ),
          },
          { title: "Covers (UTC)", kind: "time", cell: ({ from, to }) => `${minute(from)} to ${minute(to)}` },
          { title: "Requests", kind: "number", cell: ({ requests }) => count(requests) },
          { title: "Denied", kind: "number", minor: true, cell: ({ denied }) => count(denied) },
          { title: "Ingested (UTC)", minor: true, cell: ({ time }) => minute(time) },
          { title: "By", minor: true, cell: ({ actor }) => actor || <None /> },
          canWrite && {
            title: "Actions",
            kind: "actions",
            cell: (ingest) => <Button onClick={() => setUndoing(ingest)}>Undo</Button>,
          },
        ]}
      />
      <IngestDialog />
      {undoing && <UndoDialog ingest={undoing} onClose={() => setUndoing(undefined)} />}
    </Card>
  );
}

function UndoDialog({ ingest, onClose }: { ingest: Ingest; onClose: () => void }) {
  return (
    <Dialog title="Undo this ingest?" onClose={onClose}>
      <Form
        danger
        verb="Undo the ingest"
        done="Ingest undone"
        onCancel={onClose}
        onSubmit={(values) => {
          const params = { path: { id: ingest.id }, query: { reason: values.text("reason") } };
          return api.DELETE("/usage/ingests/{id}", { params }).then(onClose);
        }}
      >
        <p>
          This takes {plural(ingest.requests, "request")} from {ingest.source} off the customers' samples, and
          revises their figures, final ones too. The log can then be ingested again.
        </p>
        <TextField name="reason" label="Reason" hint="Kept with each final figure that this changes." />
      </Form>
    </Dialog>
  );
}

function IngestDialog() {
  return (
    <ImportDialog
      name="ingest"
      title="Ingest an access log"
      about="A log of any size, plain or compressed. Lines that were ingested before are not added again."
      verb="Ingest"
      send={(attempt, values) => {
        const query = {
          source: values.text("source"),
          file: values.file("file")?.name ?? "",
          all: values.has("all"),
          force: values.has("force"),
          reason: values.text("reason"),
          fields: values.text("fields"),
          time_zone: values.text("time_zone"),
        };
        return sendFile("/usage/ingest", query, attempt);
      }}
      counts={({ requests }) => ({ [requests === 1 ? "request to add" : "requests to add"]: requests })}
      preview={(report) => <IngestPreview report={report} />}
    >
      <TextField name="source" label="Source" required hint="The CDN's name, as customers will see it." />
      <CheckField
        name="all"
        label="Count every request"
        hint="Otherwise only what the CDN answered by itself counts, since limiterd has seen the rest."
      />
      <OverrideField label="I mean it: ingest this log all the same" />
      <Disclosure title="More options">
        <TextField name="reason" label="Reason" hint="Kept with each final figure that this changes." />
        <TextField name="fields" label="Fields" code hint="For JSON of your own: ip=http.client,time=at" />
        <TextField
          name="time_zone"
          label="Time zone"
          hint="Of times that have none, such as Europe/Berlin."
        />
      </Disclosure>
    </ImportDialog>
  );
}

function IngestPreview({ report }: { report: Schemas["IngestResult"] }) {
  const outcomes = counted({
    counted: report.counted,
    "ingested before": report.already_ingested,
    "passed on to the origin": report.asked_origin,
    "from no customer's address": report.not_customers,
    exempt: report.exempt,
    "past retention or in the future": report.out_of_range,
    "without a request": report.no_request,
    unreadable: report.unreadable,
  });
  return (
    <>
      {report.from && report.to && (
        <p>
          For {plural(report.customers, "customer")}, from {minute(report.from)} to {minute(report.to)} UTC.
        </p>
      )}
      <Warnings lines={report.warnings} />
      <Lines title={`Of ${plural(report.lines, "line")}`} lines={outcomes} />
      <Lines
        title="Cache statuses"
        lines={report.cache_statuses.map(
          (s) => `${s.status || "(empty)"}: ${count(s.lines)}, ${s.counted ? "counted" : "not counted"}`,
        )}
      />
      <Lines
        title="To add"
        total={report.customers}
        lines={report.by_customer.map(
          (c) => `${c.customer}: ${plural(c.requests, "request")}, ${count(c.denied)} denied`,
        )}
      />
      <FigureChanges changes={report.changes} total={report.changed} />
    </>
  );
}
