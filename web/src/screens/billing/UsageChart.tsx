import { useMemo } from "preact/hooks";
import { api, apiUrl, everyPage } from "../../api/client";
import type { Figure, Sample, Tier } from "../../api/model";
import { useQuery } from "../../api/query";
import { month } from "../../format";
import { useParam } from "../../location";
import { Button } from "../../ui/Button";
import { Chart, type Series } from "../../ui/Chart";
import { Segments } from "../../ui/Filters";
import { Empty, Loaded } from "../../ui/Loaded";
import { Card } from "../../ui/Page";
import { fillPeriods } from "../../usage/periods";
import { slotSeconds, spanOf } from "../../usage/span";

const recent = [
  ["day", "24 hours"],
  ["week", "7 days"],
  ["days", "30 days"],
] as const;

interface Lines {
  tier?: Tier;
  p95?: Figure;
}

export function UsageChart({ id, tier, p95 }: Lines & { id: string }) {
  const { from, to, title } = spanOf(useParam("period"), Date.now());
  const query = useQuery(
    async () => ({
      from,
      to,
      samples: await everyPage((page) =>
        api.GET("/customers/{id}/usage", { params: { path: { id }, query: { ...page, from, to } } }),
      ),
    }),
    [id, from, to],
    { every: 15_000 },
  );
  const csv = apiUrl(`/customers/${id}/usage`, { from, to, format: "csv" });
  return (
    <Card
      padded
      title="Traffic"
      about={`${title}, in requests a second over each five minutes`}
      actions={
        <>
          <Segments param="period" label="Period" choices={recent} />
          <Button icon="download" download label="CSV of these samples" href={csv}>
            CSV
          </Button>
        </>
      }
    >
      <Loaded query={query}>
        {(usage) =>
          usage.samples.length === 0 ? (
            <Empty icon="overview" title="No traffic in this period">
              Requests count once they come from one of the customer's bindings, or with one of its tokens.
            </Empty>
          ) : (
            <Slots usage={usage} tier={tier} p95={p95} />
          )
        }
      </Loaded>
    </Card>
  );
}

function Slots({ usage, tier, p95 }: Lines & { usage: { from: string; to: string; samples: Sample[] } }) {
  const chart = useMemo(() => {
    const from = Date.parse(usage.from) / 1000;
    const slots = Math.ceil((Math.min(Date.parse(usage.to), Date.now()) / 1000 - from) / slotSeconds);
    const { times, each } = fillPeriods(usage.samples, (sample) => sample.time, from, slots, slotSeconds);
    const level = (label: string, colour: string, shape: Series["shape"], rps: number): Series => ({
      label,
      colour,
      shape,
      values: times.map(() => rps),
    });
    const served = each((sample) => (sample.requests - sample.denied) / slotSeconds);
    const series: Series[] = [
      { label: "Served", colour: "blue", shape: "area", stacked: true, values: served },
      {
        label: "Denied",
        colour: "red",
        shape: "area",
        stacked: true,
        values: each((s) => s.denied / slotSeconds),
      },
      {
        label: "Busiest second",
        colour: "grey",
        shape: "line",
        hidden: true,
        values: each((s) => s.peak_rps),
      },
    ];
    if (tier) series.push(level(`Tier ${tier.name}`, "amber", "line", tier.rps));
    if (p95) series.push(level(`p95 of ${month(p95.period)}`, "teal", "dashed", p95.p95_rps));
    return { times, series };
  }, [usage, tier, p95]);
  return (
    <Chart
      {...chart}
      stepped
      label="Requests a second in each five-minute slot. The CSV has the same figures."
    />
  );
}
