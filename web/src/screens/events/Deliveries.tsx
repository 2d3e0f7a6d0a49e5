import { api, data } from "../../api/client";
import type { Schemas } from "../../api/model";
import { useQuery } from "../../api/query";
import { serverNow } from "../../clock";
import { count, minute, plural, relative } from "../../format";
import { useParam } from "../../location";
import { Ago, CustomerLink } from "../../parts/cells";
import { Filter } from "../../ui/Filters";
import { Empty } from "../../ui/Loaded";
import { Badge } from "../../ui/Notice";
import { Card } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { Subline } from "../../ui/Table";

type Delivery = Schemas["Delivery"];

export type Health = Pick<Schemas["MailStatus"], "pending" | "failed" | "last_error" | "last_delivered">;

/** Whether deliveries wait for a receiver whose latest attempt failed. */
export const isFailing = (health: Health): boolean => health.pending > 0 && health.last_error !== "";

export function HealthCell({ health, disabled }: { health: Health; disabled?: boolean }) {
  const { pending, failed, last_error: error, last_delivered: last } = health;
  return (
    <>
      <span class="row">
        {disabled && <Badge tone="warn">Disabled</Badge>}
        {!disabled && error && <Badge tone="bad">Failing</Badge>}
        {!disabled && !error && (last ? <Badge tone="good">Working</Badge> : <Badge>Nothing sent yet</Badge>)}
        {pending > 0 && <Badge>{count(pending)} waiting</Badge>}
        {failed > 0 && <Badge tone="bad">{count(failed)} given up</Badge>}
      </span>
      {error && <Subline>{error}</Subline>}
      {last && (
        <Subline>
          Last delivered <Ago time={last} />
        </Subline>
      )}
    </>
  );
}

const states = [
  ["", "Every state"],
  ["pending", "Waiting"],
  ["delivered", "Delivered"],
  ["failed", "Given up"],
] as const;

/** The deliveries of one webhook, or else the mails. */
export function Deliveries({ webhook, about }: { webhook?: string; about: string }) {
  const [cursor, state] = [useParam("cursor"), useParam("state") as Delivery["state"] | undefined];
  const list = useQuery(
    () => {
      const query = { cursor, state, limit: pageSize };
      return webhook
        ? data(api.GET("/webhooks/{id}/deliveries", { params: { path: { id: webhook }, query } }))
        : data(api.GET("/mail/deliveries", { params: { query } }));
    },
    [webhook, cursor, state],
    { every: 5000, keepPrevious: true },
  );
  return (
    <Card title="Deliveries" about={about} actions={<Filter param="state" label="State" choices={states} />}>
      <PagedTable
        label="Deliveries"
        query={list}
        rowKey={(row) => `${row.position} ${row.to ?? ""}`}
        columns={[
          { title: "Queued (UTC)", minor: true, cell: (row) => minute(row.queued) },
          { title: "Event", kind: "text", cell: subject },
          { title: "State", kind: "text", cell: progress },
        ]}
        empty={<Empty title="No deliveries" />}
      />
    </Card>
  );
}

function subject({ type, customer, to, event }: Delivery) {
  return (
    <>
      <code>{type}</code> <CustomerLink id={customer} />
      <Subline>{to ?? event}</Subline>
    </>
  );
}

const tones = { pending: "warn", delivered: "good", failed: "bad" } as const;

function progress({ state, attempts, next_attempt: next, error }: Delivery) {
  return (
    <>
      <Badge tone={tones[state]}>{states.find(([value]) => value === state)?.[1]}</Badge>{" "}
      <span class="muted">
        {plural(attempts, "attempt")}
        {next && Date.parse(next) > serverNow() && `, the next ${relative(next)}`}
      </span>
      {error && <Subline>{error}</Subline>}
    </>
  );
}
