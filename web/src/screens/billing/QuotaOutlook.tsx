import type { Schemas } from "../../api/model";
import { count, minute, plural } from "../../format";
import { Notice } from "../../ui/Notice";

/** Says how a customer fits one of a tier's quotas, now and in the last 30 days. */
export function QuotaOutlook({ quota }: { quota: Schemas["QuotaForecast"] }) {
  const { limit_name: name, limit, used, period, periods_over: over } = quota;
  const share = `It has used ${count(used)} of ${count(limit)} ${period === "day" ? "today" : `this ${period}`}.`;
  if (used >= limit) {
    return (
      <Notice tone="bad" title={`It has already used up the quota ${name}`}>
        {share} Once that is enforced, its requests are denied until {minute(quota.ends)} UTC.
      </Notice>
    );
  }
  return (
    <Notice
      tone={over ? "warn" : "info"}
      title={
        over ? `Above the quota ${name} in ${plural(over, period)} of the last 30 days` : `The quota ${name}`
      }
    >
      {share}
    </Notice>
  );
}
