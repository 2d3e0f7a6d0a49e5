import type { ComponentChildren } from "preact";
import { api, data } from "../../api/client";
import type { Figure, Schemas } from "../../api/model";
import { useQuery } from "../../api/query";
import { count, minute, money, month, plural, rps } from "../../format";
import { href, useParam } from "../../location";
import { customerUrl } from "../../parts/cells";
import { Empty } from "../../ui/Loaded";
import { Badge, type Tone } from "../../ui/Notice";
import { Card } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { Subline } from "../../ui/Table";

type Event = Schemas["Event"];

/** The fields that the data of events have, each for some types only. */
interface Data extends Figure {
  actor: string;
  enforce_at: string;
  automatic: boolean;
  limit_name: string;
  used: number;
  limit: number;
  enforced: boolean;
  previous: Figure;
  reason: string;
}

export function Timeline({ customer }: { customer: string }) {
  const cursor = useParam("cursor");
  const query = useQuery(
    () =>
      data(api.GET("/events", { params: { query: { customer, cursor, order: "desc", limit: pageSize } } })),
    [customer, cursor],
    { every: 5000, keepPrevious: true },
  );
  return (
    <Card title="Timeline" about="The last 90 days, newest first. Webhooks and mails tell of these events.">
      <PagedTable
        label="Timeline"
        query={query}
        rowKey={(event) => event.id}
        columns={[
          { title: "Time (UTC)", kind: "time", cell: (event) => minute(event.time) },
          { title: "What happened", kind: "text", cell: story },
          { title: "Event", minor: true, cell: (event) => <code>{event.type}</code> },
        ]}
        empty={
          <Empty icon="audit" title="Nothing has happened yet">
            Warnings, changes of state, closed months and revisions appear here.
          </Empty>
        }
      />
    </Card>
  );
}

function story(event: Event) {
  const [tone, title, detail] = describe(event);
  return (
    <>
      <Badge tone={tone}>{title}</Badge> {event.imported && <Badge>From an import</Badge>}
      <Subline>{detail}</Subline>
    </>
  );
}

function describe({ type, customer, data }: Event): [Tone, string, ComponentChildren] {
  const d = data as Data;
  const quota = () =>
    `${count(d.used)} of ${count(d.limit)} on ${d.limit_name}${d.enforced ? "" : ", which is not enforced"}`;
  const by = d.automatic ? "automatically" : `by ${d.actor}`;
  switch (type) {
    case "customer.above_tier":
      return [
        "warn",
        "Above its tier",
        `Offered p95 of ${rps(d.p95_offered_rps)} in ${month(d.period)}; ${d.tier_name} has ${rps(d.tier_rps ?? 0)}`,
      ];
    case "customer.enforcement_scheduled":
      return ["info", "Enforcement scheduled", `For ${minute(d.enforce_at)} UTC, ${by}`];
    case "customer.enforcement_cancelled":
      return ["good", "Enforcement called off", `By ${d.actor}; it was due at ${minute(d.enforce_at)} UTC`];
    case "customer.state_changed":
      return ["info", `Switched to ${d.state}`, `By ${d.actor}`];
    case "valve.tripped":
      return ["bad", "Safety valve tripped", "Its traffic is being limited"];
    case "valve.closed":
      return ["good", "Safety valve closed", "Its traffic is no longer limited"];
    case "quota.warning":
      return ["warn", "80% of a quota used", quota()];
    case "quota.exhausted":
      return ["bad", "Quota used up", quota()];
    case "month.closed":
      return [
        "neutral",
        `${month(d.period)} closed`,
        `p95 of ${rps(d.p95_rps)}${d.price ? `; ${money(d.price, d.currency)} on ${d.tier_name}` : ""}`,
      ];
    case "p95.revised":
      return [
        "warn",
        d.previous.p95_requests === d.p95_requests ? "Figures revised" : "p95 revised",
        <>
          <a href={href(customerUrl(customer), { revisions: d.period })}>{d.period}</a>: {revision(d)}.{" "}
          {d.reason}
        </>,
      ];
  }
  return ["neutral", type, ""];
}

function revision({ previous, p95_requests: p95Requests, p95_rps: p95, requests }: Data): string {
  if (previous.p95_requests !== p95Requests) return `from ${rps(previous.p95_rps)} to ${rps(p95)}`;
  return `the p95 stays at ${rps(p95)}, with ${plural(requests, "request")} in place of ${count(previous.requests)}`;
}
