import { api, apiUrl, everyPage } from "../../api/client";
import type { Customer, Figure, Tier } from "../../api/model";
import { useQuery } from "../../api/query";
import { month, rate, rps } from "../../format";
import { here, useParam } from "../../location";
import { figureColumns } from "../../parts/figures";
import { smallestCovering, tierName, useTiers } from "../../parts/tiers";
import { Button } from "../../ui/Button";
import { Empty, Loaded } from "../../ui/Loaded";
import { Card, Stat, Stats } from "../../ui/Page";
import { None, Table } from "../../ui/Table";
import { spanOf } from "../../usage/span";
import { UsageChart } from "./UsageChart";

export function CustomerUsage({ customer }: { customer: Customer }) {
  const { id } = customer;
  const tiers = useTiers();
  const monthly = useQuery(
    () => everyPage((query) => api.GET("/customers/{id}/p95/monthly", { params: { path: { id }, query } })),
    [id],
  );
  const span = spanOf(useParam("period"), Date.now());
  const months = monthly.data ?? [];
  const all = tiers.data ?? [];
  return (
    <>
      <Loaded query={tiers}>{() => <Summary customer={customer} months={months} tiers={all} />}</Loaded>
      <UsageChart
        id={id}
        tier={all.find((tier) => tier.id === customer.tier)}
        p95={months.findLast(({ period }) => period <= span.month)}
      />
      <Card
        title="Monthly p95"
        actions={<Csv path={`/customers/${id}/p95/monthly`} what="the monthly p95" />}
      >
        <Loaded query={monthly}>
          {(figures) => <Figures label="Monthly p95" figures={figures} tiers={all} />}
        </Loaded>
      </Card>
      <Daily id={id} period={span.month} tiers={all} />
    </>
  );
}

function Summary({ customer, months, tiers }: { customer: Customer; months: Figure[]; tiers: Tier[] }) {
  const last = customer.last_monthly_p95;
  const running = months.find((figure) => !figure.final);
  const tier = tiers.find(({ id }) => id === customer.tier);
  // A month that has just begun says little, and a finished one may be out of date: the tier must cover both.
  const basis = running && running.p95_offered_rps >= (last?.p95_offered_rps ?? 0) ? running : last;
  const needed = basis && smallestCovering(tiers, basis.p95_offered_rps);
  const outgrown = basis && tier && basis.p95_offered_rps > tier.rps;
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
        {running ? month(running.period) : "No traffic yet"}
      </Stat>
      <Stat label="Tier" value={tierName(tiers, customer.tier)}>
        {tier && rps(tier.rps)}
      </Stat>
      <Stat
        label="Smallest tier that covers it"
        value={
          basis ? (
            <span class={outgrown ? "toned warn" : undefined}>{needed?.name ?? "None does"}</span>
          ) : (
            <None />
          )
        }
      >
        {basis && `Offered p95 of ${rps(basis.p95_offered_rps)} in ${month(basis.period)}`}
      </Stat>
    </Stats>
  );
}

function Daily({ id, period, tiers }: { id: string; period: string; tiers: Tier[] }) {
  const chosen = useParam("period")?.startsWith(period);
  const { from, to } = spanOf(chosen ? period : "days", Date.now());
  const daily = useQuery(
    () =>
      everyPage((page) =>
        api.GET("/customers/{id}/p95/daily", { params: { path: { id }, query: { ...page, from, to } } }),
      ),
    [id, from, to],
  );
  return (
    <Card
      title="Daily p95"
      about={chosen ? month(period) : "The last 30 days. Choose a month above for its days."}
      actions={<Csv path={`/customers/${id}/p95/daily`} what="the daily p95" />}
    >
      <Loaded query={daily}>
        {(figures) => <Figures label="Daily p95" figures={figures} tiers={tiers} />}
      </Loaded>
    </Card>
  );
}

function Figures({ label, figures, tiers }: { label: string; figures: Figure[]; tiers: Tier[] }) {
  return (
    <Table
      label={label}
      rows={figures.toReversed()}
      rowKey={(figure) => figure.period}
      columns={[{ title: "Period", cell: periodLink }, ...figureColumns<Figure>(tiers)]}
      empty={<Empty title="No usage to rank">Figures start with the customer's first request.</Empty>}
    />
  );
}

function periodLink({ period }: Figure) {
  return (
    <a href={here({ period })} onClick={() => scrollTo(0, 0)}>
      {period}
    </a>
  );
}

function Csv({ path, what }: { path: string; what: string }) {
  return (
    <Button icon="download" download label={`CSV of ${what}`} href={apiUrl(path, { format: "csv" })}>
      CSV
    </Button>
  );
}
