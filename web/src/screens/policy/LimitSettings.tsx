import { useEffect, useState } from "preact/hooks";
import { apiUrl } from "../../api/client";
import type { Settings } from "../../api/model";
import { CheckField, LinesField, TextField } from "../../ui/Field";
import { NumberField } from "../../ui/NumberField";
import { Card } from "../../ui/Page";
import { setting } from "./settingsForm";

interface Props {
  saved: Settings;
  /** The settings as the form now has them. */
  edited: Settings;
}

export function DefaultLimits({ saved, edited }: Props) {
  const limit = <Name extends keyof Settings>(name: Name) => ({
    ...setting(saved, name),
    placeholder: "no limit",
  });
  return (
    <Card padded title="Default limits" about="A limit of 0 admits nothing.">
      <div class="fields thirds">
        <NumberField
          {...limit("anonymous_hourly")}
          label="Anonymous, an hour"
          hint="Requests in any 60 minutes, for an address or a session."
        />
        <NumberField
          {...limit("callers_per_site")}
          label="Callers for each site"
          hint="Allowances that one IPv4 address or IPv6 /48 can use."
        />
        <NumberField
          {...limit("safety_valve_rps")}
          label="Safety valve"
          fractional
          hint="Requests a second that trip a customer in EVALUATION."
        />
        <NumberField
          {...limit("publisher_hourly")}
          label="Publisher, an hour"
          hint="Requests in any 60 minutes."
        />
        <NumberField
          {...limit("publisher_rps")}
          label="Publisher rate"
          fractional
          hint="Requests a second."
        />
        <NumberField
          {...setting(saved, "publisher_burst")}
          label="Publisher burst"
          placeholder={edited.publisher_rps === null ? "not used" : "5 × rate"}
          hint={burstHint(edited)}
        />
      </div>
      <CheckField
        {...setting(saved, "shadow")}
        label="Shadow mode"
        hint="Denies nothing, and records what would have been denied. Use it to try limits on real traffic."
      />
    </Card>
  );
}

function burstHint({ publisher_rps: rps, publisher_burst: burst }: Settings): string {
  if (rps === null) return "It does not apply while there is no publisher rate.";
  if (burst === 0) return "A burst of 0 denies every request of a publisher.";
  return burst === null
    ? "While it is empty, five times the rate may come at once."
    : "Requests that may come at once.";
}

const typingPauseMs = 300;

export function CallToAction({ saved, edited }: Props) {
  const wanted = apiUrl("/settings/preview", {
    action_message: edited.action_message,
    action_url: edited.action_url,
  });
  const [shown, setShown] = useState(wanted);
  useEffect(() => {
    const timer = setTimeout(() => setShown(wanted), typingPauseMs);
    return () => clearTimeout(timer);
  }, [wanted]);
  return (
    <Card padded title="Call to action" about="What a denied caller is told, in JSON and on the 429 page.">
      <div class="aside-first">
        <div class="stack">
          <LinesField {...setting(saved, "action_message")} label="Message" rows={5} />
          <TextField
            {...setting(saved, "action_url")}
            label="Link"
            code
            hint="Where to get a higher limit: http, https or mailto."
          />
        </div>
        {/* A new frame for each URL, since changing a frame's own would add to the browser's history. */}
        <iframe key={shown} class="preview" title="Preview of the 429 page" src={shown} />
      </div>
    </Card>
  );
}

export function Settling({ saved }: { saved: Settings }) {
  return (
    <Card padded title="Settling" about="For concurrency limits, and costs that are known only afterwards.">
      <NumberField
        {...setting(saved, "ticket_seconds")}
        label="Seconds until a ticket lapses"
        required
        hint="A request that is not settled by then frees its slots, and its first cost stands."
      />
      <CheckField
        {...setting(saved, "refund_server_errors")}
        label="Refund server errors"
        hint="A 5xx answer costs nothing, in the reverse proxy and the Go middleware."
      />
    </Card>
  );
}
