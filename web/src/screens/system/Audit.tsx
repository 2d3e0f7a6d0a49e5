import { api, data } from "../../api/client";
import type { AuditEntry } from "../../api/model";
import { useQuery } from "../../api/query";
import { count, second } from "../../format";
import { here, useParam } from "../../location";
import { Dialog } from "../../ui/Dialog";
import { closeDialog } from "../../ui/Editors";
import { Empty } from "../../ui/Loaded";
import { Badge, type Tone } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { None, Table } from "../../ui/Table";

const tones: Record<string, Tone> = { create: "good", update: "info", delete: "bad" };

export function Audit() {
  const cursor = useParam("cursor");
  const list = useQuery(
    () => data(api.GET("/audit", { params: { query: { cursor, order: "desc", limit: pageSize } } })),
    [cursor],
  );
  const opened = useParam("entry");
  const entry = list.data?.items.find(({ id }) => String(id) === opened);
  return (
    <Page title="Audit log" about="Every change by an admin, the latest first.">
      <Card>
        <PagedTable
          label="Audit log"
          query={list}
          rowKey={(row) => row.id}
          columns={[
            { title: "Time (UTC)", kind: "time", cell: (row) => second(row.time) },
            { title: "Who", kind: "text", cell: (row) => row.actor },
            {
              title: "Action",
              minor: true,
              cell: (row) => <Badge tone={tones[row.action]}>{row.action}</Badge>,
            },
            {
              title: "What",
              kind: "text",
              cell: (row) => <a href={here({ entry: String(row.id) })}>{subject(row)}</a>,
            },
            { title: "Changes", kind: "text", minor: true, cell: summary },
          ]}
          empty={<Empty icon="audit" title="Nothing has been changed yet" />}
        />
      </Card>
      {entry && <Detail entry={entry} />}
    </Page>
  );
}

const fieldsOf = (side: unknown) => (side ?? {}) as Record<string, unknown>;

function subject(entry: AuditEntry): string {
  if (entry.count > 1) return `${entry.kind} × ${count(entry.count)}`;
  // People know a binding by its range, not by its id.
  const { cidr } = fieldsOf(entry.after ?? entry.before);
  return `${entry.kind} ${typeof cidr === "string" ? cidr : entry.object}`;
}

interface Change {
  field: string;
  before: string;
  after: string;
}

/** Compares two objects field by field. The lists of a bulk change are compared by their places. */
function changes({ before, after }: AuditEntry): Change[] {
  const shown = (value: unknown) =>
    typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);
  return Object.keys({ ...fieldsOf(before), ...fieldsOf(after) })
    .map((field) => ({ field, before: shown(fieldsOf(before)[field]), after: shown(fieldsOf(after)[field]) }))
    .filter((change) => change.before !== change.after);
}

const clipped = (text: string) => (text.length > 40 ? `${text.slice(0, 40)}…` : text || "unset");

function summary(entry: AuditEntry) {
  if (entry.count > 1 || !entry.before || !entry.after) return <None />;
  return changes(entry).map(({ field, before, after }) => (
    <div key={field} class="code">
      <None>{field}:</None> {clipped(before)} → {clipped(after)}
    </div>
  ));
}

function Detail({ entry }: { entry: AuditEntry }) {
  const value = (text: string) => (text ? <code>{text}</code> : <None />);
  return (
    <Dialog panel title={subject(entry)} onClose={() => closeDialog("entry")}>
      <div class="form-body">
        <p>
          <Badge tone={tones[entry.action]}>{entry.action}</Badge> by <strong>{entry.actor}</strong> at{" "}
          {second(entry.time)} UTC.
          {entry.count > 1 && " Only the first 100 objects were recorded."}
        </p>
        <Card>
          <Table
            label="Before and after"
            rows={changes(entry)}
            rowKey={(change) => change.field}
            columns={[
              { title: "Field", cell: (change) => change.field },
              { title: "Before", kind: "text", cell: (change) => value(change.before) },
              { title: "After", kind: "text", cell: (change) => value(change.after) },
            ]}
            empty={<Empty title="There are no values to show" />}
          />
        </Card>
      </div>
    </Dialog>
  );
}
