import { useState } from "preact/hooks";
import type { Customer } from "../../api/model";
import { customers } from "../../api/resources";
import { rps } from "../../format";
import { navigate, useParam } from "../../location";
import { customerUrl } from "../../parts/cells";
import { useTiers } from "../../parts/tiers";
import { Dialog } from "../../ui/Dialog";
import { closeDialog, Editors, VersionForm } from "../../ui/Editors";
import { LinesField, NumberField, SelectField, TextField } from "../../ui/Field";
import { Loaded } from "../../ui/Loaded";
import { Forecast } from "./Forecast";

export const states = [
  ["EVALUATION", "EVALUATION"],
  ["ENFORCEMENT", "ENFORCEMENT"],
] as const;

export function CustomerEditors({ onDeleted }: { onDeleted?: () => void }) {
  return (
    <Editors
      resource={customers}
      fields={(customer) => <CustomerFields customer={customer} />}
      body={(values, customer) => ({
        id: customer ? undefined : values.text("id"),
        name: values.text("name"),
        // The tier's menu is absent until the tiers have loaded, and that must not clear the tier.
        tier: values.has("tier") ? values.text("tier") : undefined,
        state: values.text("state") as Customer["state"],
        safety_valve_rps: values.number("safety_valve_rps"),
        contact: values.text("contact"),
        notes: values.text("notes"),
      })}
      deleteWarning={(customer) => (
        <>
          <strong>{customer.name}</strong> loses its bindings and tokens, so its traffic will be limited as
          anonymous. Its usage history is kept, and its ID can never be used again.
        </>
      )}
      onCreated={(customer) => navigate(customerUrl(customer.id))}
      onDeleted={onDeleted}
    />
  );
}

function CustomerFields({ customer }: { customer?: Customer }) {
  const [tier, setTier] = useState(customer?.tier ?? "");
  const [state, setState] = useState<string>(customer?.state ?? "EVALUATION");
  const changed = tier !== customer?.tier || state !== customer.state;
  return (
    <>
      <TextField name="name" label="Name" value={customer?.name} required autofocus />
      {!customer && (
        <TextField name="id" label="ID" code placeholder="made from the name" hint="It never changes." />
      )}
      <div class="fields">
        <TierField value={tier} onChange={setTier} />
        <SelectField
          name="state"
          label="State"
          choices={states}
          value={state}
          onChange={setState}
          hint={state === "ENFORCEMENT" ? "Held to its tier." : "Measured, and not limited."}
        />
      </div>
      {customer && changed && tier && state === "ENFORCEMENT" && (
        <Forecast customer={customer.id} tier={tier} />
      )}
      <NumberField
        name="safety_valve_rps"
        label="Safety valve"
        fractional
        value={customer?.safety_valve_rps}
        placeholder="as in the settings"
        hint="Requests a second above which it is limited even in EVALUATION."
      />
      <TextField name="contact" label="Contact" value={customer?.contact} />
      <LinesField name="notes" label="Notes" value={customer?.notes} />
    </>
  );
}

function TierField({ value, onChange }: { value: string; onChange: (tier: string) => void }) {
  return (
    <Loaded query={useTiers()}>
      {(tiers) => (
        <SelectField
          name="tier"
          label="Tier"
          choices={[
            ["", "No tier"],
            ...tiers.map((tier) => [tier.id, `${tier.name} (${rps(tier.rps)})`] as const),
          ]}
          value={value}
          onChange={onChange}
          hint={tiers.length === 0 && <a href="/tiers?new=tier">Create the first tier</a>}
        />
      )}
    </Loaded>
  );
}

/** The dialog at ?switch=STATE. */
export function StateSwitch({ id }: { id: string }) {
  const asked = useParam("switch");
  const state = states.find(([value]) => value === asked)?.[0];
  if (!state) return null;
  const close = () => closeDialog("switch");
  return (
    <Dialog title={`Switch to ${state}?`} onClose={close}>
      <VersionForm
        resource={customers}
        id={id}
        verb="Switch"
        done={`Now in ${state}`}
        act={(values, { at }) =>
          customers.update(at, { state, tier: values.text("tier") || undefined }).then(close)
        }
        onCancel={close}
      >
        {(customer) =>
          state === "ENFORCEMENT" ? (
            <Enforcement customer={customer} />
          ) : (
            <p>
              <strong>{customer.name}</strong> will be measured, and limited only while its safety valve is
              tripped.
            </p>
          )
        }
      </VersionForm>
    </Dialog>
  );
}

function Enforcement({ customer }: { customer: Customer }) {
  const [tier, setTier] = useState(customer.tier);
  return (
    <>
      <p>
        From its next request on, <strong>{customer.name}</strong> gets a 429 for whatever is beyond its tier.
      </p>
      <TierField value={tier} onChange={setTier} />
      {tier && <Forecast customer={customer.id} tier={tier} />}
    </>
  );
}
