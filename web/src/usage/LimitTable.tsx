import type { ComponentChildren } from "preact";
import type { LimitStatus } from "../api/model";
import { count, duration } from "../format";
import { Empty } from "../ui/Loaded";
import { Meter } from "../ui/Meter";
import { Badge, type Tone } from "../ui/Notice";
import { None, Subline, Table } from "../ui/Table";

interface Props {
  limits: LimitStatus[];
  action?: (limit: LimitStatus) => ComponentChildren;
}

/** How much is left of each of a caller's limits. */
export function LimitTable({ limits, action }: Props) {
  return (
    <Table
      label="Limits"
      rows={limits}
      rowKey={(row) => `${row.limit_name} ${String(row.site)}`}
      columns={[
        { title: "Limit", kind: "text", cell: name },
        {
          title: "Used",
          minor: true,
          cell: (row) => <Meter part={row.used} total={row.limit} tone={toneOf(row)} />,
        },
        { title: "Remaining", kind: "number", cell: remaining },
        {
          title: "More in",
          kind: "number",
          cell: (row) =>
            row.reset > 0 && row.used > 0 && row.kind !== "concurrency" ? duration(row.reset, 2) : <None />,
        },
        !!action && { title: "Actions", kind: "actions", cell: action },
      ]}
      empty={<Empty title="No limit applies" />}
    />
  );
}

/** A bar for each quota, with what is used of it. */
export function QuotaMeters({ quotas }: { quotas: LimitStatus[] }) {
  return (
    <dl class="quotas">
      {quotas.map((quota) => (
        <div key={quota.limit_name}>
          <dt>
            <code>{quota.limit_name}</code> <Marks limit={quota} />
          </dt>
          <dd class="figure">
            {count(quota.used)} <small>of {count(quota.limit)} used</small>
          </dd>
          <dd>
            <Meter part={quota.used} total={quota.limit} tone={toneOf(quota)} />
          </dd>
          <dd class="muted">
            The next {quota.period} starts in {duration(quota.reset, 2)}
          </dd>
        </div>
      ))}
    </dl>
  );
}

// A customer is warned of a quota at this share.
const warningShare = 0.8;

function toneOf({ used, limit, remaining }: LimitStatus): Tone {
  if (remaining <= 0) return "bad";
  return used >= warningShare * limit ? "warn" : "info";
}

const kinds = {
  window: "Rolling window",
  bucket: "Rate and burst",
  quota: "Quota",
  concurrency: "Requests at once",
};

function name(limit: LimitStatus) {
  return (
    <>
      <code>{limit.limit_name}</code> <Marks limit={limit} />
      <Subline>
        {kinds[limit.kind]}
        {limit.kind === "quota" && ` for the ${limit.period ?? ""}`}
      </Subline>
    </>
  );
}

function Marks({ limit }: { limit: LimitStatus }) {
  return (
    <>
      {limit.site && <Badge>Whole site</Badge>} {limit.shadow && <Badge tone="warn">Shadow</Badge>}
      {!limit.enforced && !limit.shadow && <Badge>Not enforced</Badge>}
    </>
  );
}

function remaining({ remaining, limit, used }: LimitStatus) {
  return (
    <>
      {count(remaining)} of {count(limit)}
      {used > limit && <Subline>{count(used - limit)} over</Subline>}
    </>
  );
}
