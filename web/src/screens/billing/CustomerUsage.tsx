import { serverNow } from "../../clock";

import { useMemo } from "preact/hooks";
import type { Customer, Figure } from "../../api/model";
import { useQuery, type Query } from "../../api/query";
import { here, useParam } from "../../location";
import { figureColumns } from "../../parts/figures";
import { useTiers } from "../../parts/tiers";
import { Empty, Loaded } from "../../ui/Loaded";
import { Card } from "../../ui/Page";
import { Table } from "../../ui/Table";
import { BreakdownCard } from "../../usage/BreakdownCard";
import type { UsageSource } from "../../usage/source";
import { spanOf, wholeDaysOf } from "../../usage/span";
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
      <Card title="Monthly p95" actions={source.csvButton("p95/monthly", "the monthly p95")}>
        <Figures label="Monthly p95" query={monthly} />
      </Card>
      <Daily source={source} month={period?.startsWith(month) ? month : undefined} />
      <Revisions customer={customer.id} />
    </>
  );
}

function Daily({ source, month }: { source: UsageSource; month?: string }) {
  const { from, to, title } = wholeDaysOf(month ?? "days", serverNow());
  const daily = useQuery(() => source.read("p95/daily", { from, to }), [source, from, to], { every: 15_000 });
  return (
    <Card
      title="Daily p95"
      about={month ? title : `${title}. Choose a month above for its days.`}
      actions={source.csvButton("p95/daily", "the daily p95")}
    >
      <Figures label="Daily p95" query={daily} />
    </Card>
  );
}

function Figures({ label, query }: { label: string; query: Query<Figure[]> }) {
  return (
    <Loaded query={query}>
      {(figures) => (
        <Table
          label={label}
          rows={figures.toReversed()}
          rowKey={(figure) => figure.period}
          columns={[
            { title: "Period", cell: periodLink },
            ...figureColumns(figures, ({ period }) => here({ revisions: period })),
          ]}
          empty={
            <Empty title="No usage to rank">
              Figures start when the first five-minute slot with traffic has ended.
            </Empty>
          }
        />
      )}
    </Loaded>
  );
}

function periodLink({ period }: Figure) {
  return (
    <a href={here({ period })} onClick={() => scrollTo(0, 0)}>
      {period}
    </a>
  );
}
