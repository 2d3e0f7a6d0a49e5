import { useMemo } from "preact/hooks";
import type { Figure } from "../api/model";
import { useQuery } from "../api/query";
import { serverNow } from "../clock";
import { count, duration, month, plural, rps } from "../format";
import { useParam } from "../location";
import { Card } from "../ui/Page";
import { BreakdownCard } from "../usage/BreakdownCard";
import { FigureCards } from "../usage/FigureCards";
import { slotSeconds, spanOf } from "../usage/span";
import { TrafficCard } from "../usage/TrafficCard";
import type { Me } from "./client";
import { usageSource } from "./usageSource";

export function History({ me, bearer }: { me: Me; bearer: string }) {
  const source = useMemo(() => usageSource(bearer), [bearer]);
  const monthly = useQuery(() => source.read("p95/monthly"), [source], { every: 60_000 });
  const shown = spanOf(useParam("period"), serverNow()).month;
  const figure = monthly.data?.findLast(({ period, slots }) => period <= shown && slots > 0);
  return (
    <>
      <TrafficCard source={source} tier={me.plan ?? undefined} p95={figure} />
      <Workings figure={figure} />
      <BreakdownCard source={source} />
      <FigureCards source={source} monthly={monthly} />
    </>
  );
}

/** The steps from a month's traffic to its p95, with that month's own numbers. */
function Workings({ figure }: { figure?: Figure }) {
  const slots = figure?.slots ?? 0;
  const ignored = slots - Math.ceil((95 * slots) / 100);
  const period = figure && month(figure.period) + (figure.final ? "" : ", so far");
  return (
    <Card padded title="How the p95 is worked out" about={period}>
      <ol class="workings">
        <li>
          {figure && <b class="figure">{plural(slots, "slot")}</b>}
          Your requests are counted in five-minute slots. Idle slots count too, and denied requests do not.
        </li>
        <li>
          {figure && <b class="figure">{count(ignored)} ignored</b>}
          The busiest 5% of the slots are left out, so short peaks do not raise the figure.
          {ignored > 0 && ` That is ${duration(ignored * slotSeconds, 2)}.`}
        </li>
        <li>
          {figure && <b class="figure">{rps(figure.p95_rps)}</b>}
          The requests of the busiest slot that is left{figure && `, ${count(figure.p95_requests)},`} are
          divided by its 300 seconds. That is your p95.
        </li>
      </ol>
    </Card>
  );
}
