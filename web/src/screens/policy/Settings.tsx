import { useEffect, useState } from "preact/hooks";
import { useCanWrite } from "../../account";
import { api, apiUrl } from "../../api/client";
import type { Settings } from "../../api/model";
import { useQuery } from "../../api/query";
import { withTag } from "../../api/resources";
import { ImportButton } from "../../parts/ImportDialog";
import { CheckField, ForceField, LinesField, NumberField, TextField } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { betweenAddresses, type Values } from "../../ui/values";
import { ProxyImport } from "../AddressImports";

export function SettingsPage() {
  const [edited, setEdited] = useState<Settings>();
  const query = useQuery(() => withTag(api.GET("/settings")), [], { pinned: !!edited });
  const canWrite = useCanWrite();
  const reload = () => {
    setEdited(undefined);
    query.reload();
  };
  return (
    <Page title="Settings" about="A change applies to the next request, with no restart.">
      <Loaded query={query}>
        {({ object: settings, header }) => (
          <div class="settings">
            <Form
              verb={canWrite ? "Save" : undefined}
              done="Settings saved"
              onInput={(values) => setEdited(read(values))}
              onReload={reload}
              onSubmit={(values) => {
                const params = { header, query: { force: values.has("force") } };
                return api.PATCH("/settings", { params, body: read(values) }).then(reload);
              }}
            >
              <div key={header["If-Match"]} class="stack">
                <Limits settings={settings} />
                <Callers settings={settings} />
                <CallToAction settings={settings} edited={edited ?? settings} />
                <Retention settings={settings} />
              </div>
            </Form>
          </div>
        )}
      </Loaded>
      <ProxyImport />
    </Page>
  );
}

function read(values: Values): Settings {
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
    sample_retention_days: values.required("sample_retention_days"),
    anonymous_retention_days: values.required("anonymous_retention_days"),
  };
}

/** A field's name and value. */
function setting<Name extends keyof Settings>(settings: Settings, name: Name) {
  return { name, value: settings[name] };
}

function Limits({ settings }: { settings: Settings }) {
  const limit = <Name extends keyof Settings>(name: Name) => ({
    ...setting(settings, name),
    placeholder: "no limit",
  });
  return (
    <Card padded title="Default limits" about="An empty field is no limit, and 0 admits nothing.">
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
          {...limit("publisher_burst")}
          label="Publisher burst"
          hint="Requests that may come at once."
        />
      </div>
      <CheckField
        {...setting(settings, "shadow")}
        label="Shadow mode"
        hint="Denies nothing, and records what would have been denied. Use it to try limits on real traffic."
      />
    </Card>
  );
}

function Callers({ settings }: { settings: Settings }) {
  const optional = { code: true, placeholder: "none" };
  return (
    <Card
      padded
      title="Who is calling"
      about="How a caller is found behind your proxies."
      actions={<ImportButton name="proxies">Import a CDN's list</ImportButton>}
    >
      <div class="aside-first">
        <div class="stack">
          <LinesField
            name="trusted_proxies"
            label="Trusted proxies"
            code
            rows={9}
            value={settings.trusted_proxies?.join("\n")}
            hint="Peers whose forwarding header is believed, one range a line."
          />
          <ForceField />
        </div>
        <div class="fields">
          <TextField
            {...setting(settings, "client_ip_header")}
            label="Forwarding header"
            code
            required
            hint="Where trusted proxies put the client's address."
          />
          <NumberField
            {...setting(settings, "ipv6_prefix")}
            label="IPv6 prefix"
            required
            hint="The bits that make one caller, 48 to 128."
          />
          <TextField
            {...setting(settings, "token_header")}
            {...optional}
            label="Token header"
            hint="Read besides Authorization: Bearer."
          />
          <TextField
            {...setting(settings, "token_query")}
            {...optional}
            label="Token parameter"
            hint="A query parameter that may hold a token."
          />
          <TextField
            {...setting(settings, "session_cookie")}
            {...optional}
            label="Session cookie"
            hint="Tells apart browsers that share an address."
          />
        </div>
      </div>
    </Card>
  );
}

const typingPauseMs = 300;

function CallToAction({ settings, edited }: { settings: Settings; edited: Settings }) {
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
          <LinesField {...setting(settings, "action_message")} label="Message" rows={5} />
          <TextField
            {...setting(settings, "action_url")}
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

function Retention({ settings }: { settings: Settings }) {
  return (
    <Card
      padded
      title="Retention"
      about="Lowering either deletes what is older. p95 results are kept for good."
    >
      <div class="fields thirds">
        <NumberField
          {...setting(settings, "sample_retention_days")}
          label="Days of samples"
          required
          hint="Customers' five-minute samples, at least this long."
        />
        <NumberField
          {...setting(settings, "anonymous_retention_days")}
          label="Days of anonymous data"
          required
          hint="Counts and breaches of addresses and sessions."
        />
      </div>
    </Card>
  );
}
