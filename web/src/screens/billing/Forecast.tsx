import { api, data } from "../../api/client";
import type { Schemas } from "../../api/model";
import { useQuery } from "../../api/query";
import { count, percent, plural, rps } from "../../format";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";

/** Says how often a customer's recent traffic would not have fitted a tier. */
export function Forecast({ customer, tier }: { customer: string; tier: string }) {
  const query = useQuery(
    () => data(api.GET("/customers/{id}/forecast", { params: { path: { id: customer }, query: { tier } } })),
    [customer, tier],
  );
  return (
    <div aria-live="polite">
      <Loaded query={query}>{(forecast) => <Outlook forecast={forecast} />}</Loaded>
    </div>
  );
}

function Outlook({ forecast }: { forecast: Schemas["Forecast"] }) {
  const { slots_active: measured, slots_over: over } = forecast;
  if (forecast.rps === null) {
    return (
      <Notice tone="info" title="This tier has no rate">
        The forecast compares traffic with a rate and a burst. What a customer has used of its quotas is on
        its page.
      </Notice>
    );
  }
  if (measured === 0) {
    return (
      <Notice tone="info" title="No traffic in the last 30 days">
        There is nothing to tell from whether this tier fits.
      </Notice>
    );
  }
  return (
    <Notice
      tone={over > 0 ? "warn" : "good"}
      title={`Above this tier in ${count(over)} of ${plural(measured, "measured slot")} (${percent(over, measured)})`}
    >
      <ul>
        <li>
          The average was above {rps(forecast.rps)} in {plural(forecast.slots_over_rate, "slot")}.
        </li>
        <Peaks forecast={forecast} />
        <li>These are the five-minute slots with traffic, of {count(forecast.slots)} in the last 30 days.</li>
      </ul>
    </Notice>
  );
}

function Peaks({ forecast }: { forecast: Schemas["Forecast"] }) {
  const unknown = forecast.slots_without_peak;
  return (
    <li>
      {unknown < forecast.slots_active &&
        `The busiest second was above the burst of ${count(forecast.burst ?? 0)} in ${plural(forecast.slots_over_burst, "slot")}. `}
      {unknown > 0 && `The peaks of ${plural(unknown, "imported slot")} are unknown.`}
    </li>
  );
}
