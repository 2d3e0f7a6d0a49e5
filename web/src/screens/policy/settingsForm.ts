import type { Settings } from "../../api/model";
import { withoutManaged } from "../../managed";
import { betweenAddresses, type Values } from "../../ui/values";

export type SettingsPatch = Partial<Settings>;

/** The name and saved value of a setting's field. */
export function setting<Name extends keyof Settings>(saved: Settings, name: Name) {
  return { name, value: saved[name] };
}

/** The settings in which the form differs from what is saved. */
export function changedSettings(values: Values, saved: Settings): SettingsPatch {
  const changed = Object.entries(withoutManaged(read(values), saved)).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(saved[name as keyof Settings]),
  );
  return Object.fromEntries(changed);
}

function read(values: Values): SettingsPatch {
  return {
    anonymous_hourly: values.number("anonymous_hourly"),
    callers_per_site: values.number("callers_per_site"),
    safety_valve_rps: values.number("safety_valve_rps"),
    publisher_hourly: values.number("publisher_hourly"),
    publisher_rps: values.number("publisher_rps"),
    publisher_burst: values.number("publisher_burst"),
    shadow: values.has("shadow"),
    trusted_proxies: values.list("trusted_proxies", betweenAddresses),
    client_ip_header: values.text("client_ip_header"),
    ipv6_prefix: values.required("ipv6_prefix"),
    session_cookie: values.text("session_cookie"),
    token_header: values.text("token_header"),
    token_query: values.text("token_query"),
    action_message: values.text("action_message"),
    action_url: values.text("action_url"),
    ticket_seconds: values.required("ticket_seconds"),
    refund_server_errors: values.has("refund_server_errors"),
    currency: values.text("currency"),
    mail_events: values.all("mail_events"),
    auto_enforce: values.has("auto_enforce")
      ? {
          days_above: values.required("auto_enforce.days_above"),
          grace_days: values.required("auto_enforce.grace_days"),
        }
      : null,
    sample_retention_days: values.required("sample_retention_days"),
    anonymous_retention_days: values.required("anonymous_retention_days"),
  };
}
