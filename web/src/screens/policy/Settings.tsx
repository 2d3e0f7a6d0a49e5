import { useState } from "preact/hooks";
import { useCanWrite } from "../../account";
import { api } from "../../api/client";
import type { Settings } from "../../api/model";
import { useQuery } from "../../api/query";
import { withTag } from "../../api/resources";
import { plural } from "../../format";
import { ManagedFields } from "../../managed";
import { Cancelled, Form } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Page } from "../../ui/Page";
import { Question } from "../../ui/Question";
import type { Values } from "../../ui/values";
import { ProxyImport } from "../AddressImports";
import { BillingSettings, Retention } from "./BillingSettings";
import { CallerSettings } from "./CallerSettings";
import { CallToAction, DefaultLimits, Settling } from "./LimitSettings";
import { changedSettings, type SettingsPatch } from "./settingsForm";

const load = () => withTag(api.GET("/settings"));

export function SettingsPage() {
  // After an import this loads again. The browser then updates the fields that were not edited, and keeps the rest.
  const query = useQuery(load, []);
  const [resets, setResets] = useState(0);
  const [edits, setEdits] = useState<SettingsPatch>({});
  const [pending, setPending] = useState<{ losses: string[]; answer: (yes: boolean) => void }>();
  const canWrite = useCanWrite();

  /** Fills the form afresh. */
  function show(settings: NonNullable<typeof query.data>) {
    query.replace(settings);
    setEdits({});
    setResets(resets + 1);
  }

  async function save(values: Values, saved: Settings, header: { "If-Match": string }) {
    const body = changedSettings(values, saved);
    const losses = historyLost(body, saved);
    if (losses.length > 0) {
      const confirmed = await new Promise<boolean>((answer) => setPending({ losses, answer }));
      setPending(undefined);
      if (!confirmed) throw new Cancelled();
    }
    show(
      await withTag(
        api.PATCH("/settings", { params: { header, query: { force: values.has("force") } }, body }),
      ),
    );
  }

  return (
    <Page title="Settings" about="A change applies to the next request, with no restart.">
      <Loaded query={query}>
        {({ object: saved, header }) => (
          <div class="settings">
            <Form
              guarded
              verb={canWrite ? "Save" : undefined}
              done="Settings saved"
              onInput={(values) => setEdits(changedSettings(values, saved))}
              onReload={() => void load().then(show, query.reload)}
              onSubmit={(values) => save(values, saved, header)}
            >
              <ManagedFields.Provider key={resets} value={saved.managed_fields ?? []}>
                <DefaultLimits saved={saved} edited={{ ...saved, ...edits }} />
                <CallerSettings saved={saved} />
                <CallToAction saved={saved} edited={{ ...saved, ...edits }} />
                <BillingSettings saved={saved} />
                <div class="pair">
                  <Settling saved={saved} />
                  <Retention saved={saved} />
                </div>
              </ManagedFields.Provider>
            </Form>
          </div>
        )}
      </Loaded>
      {pending && (
        <Question title="Delete older history?" yes="Delete and save" no="Cancel" onAnswer={pending.answer}>
          {pending.losses.map((loss) => (
            <p key={loss}>{loss}</p>
          ))}
          <p>This cannot be undone.</p>
        </Question>
      )}
      <ProxyImport />
    </Page>
  );
}

const retentions = [
  ["sample_retention_days", "Customers' five-minute samples"],
  ["anonymous_retention_days", "The counts and breaches of addresses and sessions"],
] as const;

/** Says what each lowered retention would delete. */
function historyLost(patch: SettingsPatch, saved: Settings): string[] {
  return retentions.flatMap(([name, what]) => {
    const days = patch[name] ?? saved[name];
    return days < saved[name]
      ? [`${what} will be kept for ${plural(days, "day")}, not ${saved[name]}. Older ones are deleted.`]
      : [];
  });
}
