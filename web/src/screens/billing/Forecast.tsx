import { api, data } from "../../api/client";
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
    <div aria-live="polite" aria-busy={query.stale}>
      <Loaded query={query}>
        {(forecast) =>
          forecast.slots_active === 0 ? (
            <Notice tone="info" title="No traffic in the last 30 days">
              There is nothing to tell from whether this tier fits.
            </Notice>
          ) : (
            <Notice
              tone={forecast.slots_over > 0 ? "warn" : "good"}
              title={`Above this tier in ${count(forecast.slots_over)} of the last 30 days' ${count(forecast.slots)} five-minute slots (${percent(forecast.slots_over, forecast.slots)})`}
            >
              <ul>
                <li>
                  The average was above {rps(forecast.rps)} in {plural(forecast.slots_over_rate, "slot")}.
                </li>
                <li>
                  The busiest second was above the burst of {count(forecast.burst)} in{" "}
                  {plural(forecast.slots_over_burst, "slot")}.
                </li>
              </ul>
            </Notice>
          )
        }
      </Loaded>
    </div>
  );
}
