import { api, data } from "../../api/client";
import type { AuditEntry } from "../../api/model";
import { useQuery } from "../../api/query";
import { serverNow } from "../../clock";
import { second } from "../../format";
import { here, useParam } from "../../location";
import { DayFilter, Filter, Search } from "../../ui/Filters";
import { Empty, NoMatch } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { None, Subline } from "../../ui/Table";
import { isCalendarPeriod, spanOf } from "../../usage/span";
import { ActionBadge, AuditDetail } from "./AuditDetail";
import { differences, inWords, subject } from "./auditEntry";

const kinds = [
  "settings",
  "tier",
  "customer",
  "binding",
  "token",
  "rule",
  "counters",
  "usage",
  "ingest",
  "webhook",
  "link",
  "admin",
  "api_token",
  "backup",
];
const actions = ["create", "update", "delete", "reset", "import", "set_password", "sign_in_link", "download"];

const choices = (any: string, values: string[]) => [
  ["", any] as const,
  ...values.map((value) => [value, inWords(value)] as const),
];

const dayOf = (text?: string) => (text && isCalendarPeriod(text) ? spanOf(text, serverNow()) : undefined);

export function Audit() {
  const [q, kind, action, cursor] = [useParam("q"), useParam("kind"), useParam("action"), useParam("cursor")];
  const [from, to] = [dayOf(useParam("from"))?.from, dayOf(useParam("to"))?.to];
  const list = useQuery(
    () =>
      data(
        api.GET("/audit", {
          params: { query: { q, kind, action, from, to, cursor, order: "desc", limit: pageSize } },
        }),
      ),
    [q, kind, action, from, to, cursor],
    { keepPrevious: true },
  );
  const opened = useParam("entry");
  return (
    <Page title="Audit log" about="Who changed what, the latest first.">
      <Card
        actions={
          <>
            <Search label="Who or what" />
            <Filter param="kind" label="Kind" choices={choices("Any kind", kinds)} />
            <Filter param="action" label="Action" choices={choices("Any action", actions)} />
            <DayFilter param="from" label="From" />
            <DayFilter param="to" label="To" />
          </>
        }
      >
        <PagedTable
          label="Audit log"
          query={list}
          rowKey={(row) => row.id}
          columns={[
            { title: "When (UTC)", kind: "time", cell: whenAndWho },
            { title: "What", kind: "text", cell: what },
            { title: "Changes", kind: "text", minor: true, cell: summary },
          ]}
          empty={
            (q ?? kind ?? action ?? from ?? to) ? (
              <NoMatch />
            ) : (
              <Empty icon="audit" title="Nothing has been changed yet" />
            )
          }
        />
      </Card>
      {opened && <AuditDetail id={opened} />}
    </Page>
  );
}

function whenAndWho({ time, actor }: AuditEntry) {
  return (
    <>
      {second(time)}
      <Subline>{actor}</Subline>
    </>
  );
}

function what(entry: AuditEntry) {
  return (
    <>
      <ActionBadge action={entry.action} /> <a href={here({ entry: String(entry.id) })}>{subject(entry)}</a>
    </>
  );
}

const summaryLines = 4;
const clipped = (text: string) => (text.length > 40 ? `${text.slice(0, 40)}…` : text);

function summary(entry: AuditEntry) {
  if (entry.count > 1 || !entry.before || !entry.after) return <None />;
  const all = differences(entry);
  return (
    <>
      {all.slice(0, summaryLines).map(({ field, before, after, isList }) => (
        <div key={field} class="code">
          <None>{field}:</None>{" "}
          {isList
            ? [after && `added ${clipped(after)}`, before && `removed ${clipped(before)}`]
                .filter(Boolean)
                .join("; ")
            : `${clipped(before) || "unset"} → ${clipped(after) || "unset"}`}
        </div>
      ))}
      {all.length > summaryLines && <None>and {all.length - summaryLines} more</None>}
    </>
  );
}
