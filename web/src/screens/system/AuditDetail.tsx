import { api, data } from "../../api/client";
import type { AuditEntry } from "../../api/model";
import { useQuery } from "../../api/query";
import { second } from "../../format";
import { Dialog } from "../../ui/Dialog";
import { closeDialog } from "../../ui/Editors";
import { Empty, Loaded } from "../../ui/Loaded";
import { Badge, type Tone } from "../../ui/Notice";
import { Card } from "../../ui/Page";
import { None, Subline, Table } from "../../ui/Table";
import { differences, inWords, subject, type Difference } from "./auditEntry";

const tones: Record<string, Tone> = { create: "good", update: "info", delete: "bad" };

// A bulk change records this many of its objects.
const recordedObjects = 100;

export function ActionBadge({ action }: { action: string }) {
  return <Badge tone={tones[action]}>{inWords(action)}</Badge>;
}

/** One entry, however old. */
export function AuditDetail({ id }: { id: string }) {
  const query = useQuery(() => data(api.GET("/audit/{id}", { params: { path: { id } } })), [id]);
  return (
    <Dialog
      panel
      title={query.data ? subject(query.data) : "Audit entry"}
      onClose={() => closeDialog("entry")}
    >
      <Loaded query={query}>{(entry) => <Changes entry={entry} />}</Loaded>
    </Dialog>
  );
}

function Changes({ entry }: { entry: AuditEntry }) {
  const value = (text: string, note?: string | false) =>
    text ? (
      <>
        <code>{text}</code>
        {note && <Subline>{note}</Subline>}
      </>
    ) : (
      <None />
    );
  const edited = ({ isList }: Difference) => isList && !!entry.before && !!entry.after;
  return (
    <div class="form-body" tabIndex={0}>
      <p>
        <ActionBadge action={entry.action} /> by <strong>{entry.actor}</strong> at {second(entry.time)} UTC.
        {entry.count > recordedObjects && ` Only the first ${recordedObjects} objects were recorded.`}
      </p>
      <Card>
        <Table
          label="Before and after"
          rows={differences(entry)}
          rowKey={(row) => row.field}
          columns={[
            { title: "Field", kind: "text", cell: (row) => row.field },
            !!entry.before && {
              title: "Before",
              kind: "text",
              cell: (row) => value(row.before, edited(row) && "removed"),
            },
            !!entry.after && {
              title: "After",
              kind: "text",
              cell: (row) => value(row.after, edited(row) && "added"),
            },
          ]}
          empty={<Empty title="There are no values to show" />}
        />
      </Card>
    </div>
  );
}
