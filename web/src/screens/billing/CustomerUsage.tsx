import { useMemo } from "preact/hooks";
import type { Customer } from "../../api/model";
import { useQuery } from "../../api/query";
import { serverNow } from "../../clock";
import { here, useParam } from "../../location";
import { useTiers } from "../../parts/tiers";
import { BreakdownCard } from "../../usage/BreakdownCard";
import { FigureCards } from "../../usage/FigureCards";
import { spanOf } from "../../usage/span";
import { TrafficCard } from "../../usage/TrafficCard";
import { CustomerSummary, Quotas } from "./CustomerSummary";
import { Revisions } from "./Revisions";
import { usageSource } from "./usageSource";

export function CustomerUsage({ customer }: { customer: Customer }) {
  const source = useMemo(() => usageSource(customer.id), [customer.id]);
  const tier = useTiers().data?.find(({ id }) => id === customer.tier);
  const monthly = useQuery(() => source.read("p95/monthly"), [source], { every: 15_000 });
  const period = useParam("period");
  const { month } = spanOf(period, serverNow());
  return (
    <>
      {!customer.is_deleted && (
        <>
          <CustomerSummary customer={customer} tier={tier} monthly={monthly} />
          <Quotas customer={customer.id} />
        </>
      )}
      <TrafficCard
        source={source}
        tier={tier}
        p95={monthly.data?.findLast((figure) => figure.period <= month)}
      />
      <BreakdownCard source={source} />
      <FigureCards
        source={source}
        monthly={monthly}
        revisionsUrl={({ period }) => here({ revisions: period })}
      />
      <Revisions customer={customer.id} />
    </>
  );
}
