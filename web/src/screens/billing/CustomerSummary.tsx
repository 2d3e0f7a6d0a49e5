import { api, data } from "../../api/client";
import type { Customer, Figure, Tier } from "../../api/model";
import { useQuery, type Query } from "../../api/query";
import { month, rate, rps } from "../../format";
import { describeTier } from "../../parts/tiers";
import { Loaded } from "../../ui/Loaded";
import { Card, Stat, Stats } from "../../ui/Page";
import { None } from "../../ui/Table";
import { QuotaMeters } from "../../usage/LimitTable";

interface Props {
  customer: Customer;
  tier?: Tier;
  monthly: Query<Figure[]>;
}

export function CustomerSummary({ customer, tier, monthly }: Props) {
  const { last_monthly_p95: last, tier_fit: fit } = customer;
  const running = monthly.data?.find((figure) => !figure.final && figure.slots > 0);
  const whyNone = monthly.data
    ? "No slot with traffic has ended yet"
    : monthly.error && "It could not be loaded";
  return (
    <Stats>
      <Stat
        label="Last monthly p95"
        value={last ? rate(last.p95_rps) : <None />}
        unit={last ? "rps" : undefined}
      >
        {last ? month(last.period) : "No month has finished yet"}
      </Stat>
      <Stat label="p95 so far" value={running ? rate(running.p95_rps) : <None />} unit={running && "rps"}>
        {running ? month(running.period) : whyNone}
      </Stat>
      <Stat label="Tier" value={tier?.name ?? (customer.tier || <None>No tier</None>)}>
        {tier && describeTier(tier)}
      </Stat>
      <Stat
        label="Smallest tier that covers it"
        value={
          fit ? (
            <span class={fit.above_tier ? "toned warn" : undefined}>
              {fit.covering_tier_name || "None does"}
            </span>
          ) : (
            <None />
          )
        }
      >
        {fit && `Offered p95 of ${rps(fit.p95_offered_rps)} in ${month(fit.period)}`}
      </Stat>
    </Stats>
  );
}

/** How much of each of its quotas a customer has used. It shows nothing for a customer that has none. */
export function Quotas({ customer }: { customer: string }) {
  const query = useQuery(
    async () => {
      const { items } = await data(
        api.GET("/counters", { params: { query: { identity: `customer:${customer}`, limit: 1000 } } }),
      );
      return items.filter(({ kind }) => kind === "quota");
    },
    [customer],
    { every: 5000 },
  );
  if (!query.error && !query.data?.length) return null;
  return (
    <Card padded title="Quotas">
      <Loaded query={query}>{(quotas) => <QuotaMeters quotas={quotas} />}</Loaded>
    </Card>
  );
}
