import type { LimitStatus } from "../api/model";
import { serverNow } from "../clock";
import { count, duration, second } from "../format";
import { Meter } from "../ui/Meter";
import { Card } from "../ui/Page";
import { LimitTable } from "../usage/LimitTable";
import type { Me } from "./client";

/** The limit that a caller will meet first: of those that are used up, the one with the longest wait. */
function tightest(limits: LimitStatus[]): LimitStatus | undefined {
  const shareLeft = ({ remaining, limit }: LimitStatus) => (limit > 0 ? Math.max(remaining, 0) / limit : 0);
  return limits
    .filter((limit) => limit.enforced)
    .sort((a, b) => shareLeft(a) - shareLeft(b) || b.reset - a.reset || b.limit - a.limit)[0];
}

const isRule = (limit: LimitStatus) => limit.limit_name.startsWith("rule:");

/** What is left, and when more comes, for a caller who has just been denied. */
export function Allowance({ me }: { me: Me }) {
  const limit = tightest(me.limits);
  if (!limit || me.blocked) return null;
  const isUsedUp = limit.remaining <= 0;
  return (
    <section class="card allowance" aria-label="What is left">
      <p class="figure">
        <span class={isUsedUp ? "toned bad" : undefined}>{count(limit.remaining)}</span>{" "}
        <small>of {count(limit.limit)} requests left</small>
      </p>
      <Meter part={limit.used} total={limit.limit} tone={isUsedUp ? "bad" : "info"} />
      <p>{outlook(limit)}</p>
      {isRule(limit) && (
        <p class="muted">
          This is the limit <code>{limit.limit_name}</code>, which may apply to only some of your requests.
        </p>
      )}
    </section>
  );
}

function outlook(status: LimitStatus): string {
  const { limit, used, remaining, reset, kind } = status;
  if (limit === 0) return "No requests are allowed, so waiting will not help.";
  if (used === 0) return "You have used none of it.";
  if (kind === "concurrency") return "More are allowed as your running requests end.";
  const when = `in ${duration(reset, 2)}, at ${second(serverNow() + reset * 1000)} UTC`;
  if (remaining > 0) return `More comes back ${when}.`;
  return `You can send ${isRule(status) ? "such requests" : "requests"} again ${when}.`;
}

export function Limits({ me }: { me: Me }) {
  // A shadow rule is the operator's experiment, and never denies.
  const limits = me.limits.filter((limit) => !limit.shadow);
  return (
    <Card
      title="Limits"
      about="Some requests count as more than one. Some also meet limits that are not listed here, such as one for each account or one that all callers share."
    >
      <LimitTable limits={limits} />
    </Card>
  );
}
