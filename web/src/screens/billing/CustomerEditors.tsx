import { useState } from "preact/hooks";
import type { Customer, Schemas } from "../../api/model";
import { customers } from "../../api/resources";
import { navigate } from "../../location";
import { customerUrl } from "../../parts/cells";
import { TierField } from "../../parts/tiers";
import { Editors } from "../../ui/Editors";
import { LinesField, SelectField, TextField, TimeField } from "../../ui/Field";
import { Disclosure } from "../../ui/Group";
import { NumberField } from "../../ui/NumberField";
import { betweenAddresses, type Values } from "../../ui/values";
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
      body={readCustomer}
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

function readCustomer(values: Values, customer?: Customer): Schemas["NewCustomer"] {
  return {
    id: customer ? undefined : values.text("id"),
    name: values.text("name"),
    // The tier's menu is absent until the tiers have loaded, and that must not clear the tier.
    tier: values.has("tier") ? values.text("tier") : undefined,
    state: values.text("state") as Customer["state"],
    enforce_at: values.time("enforce_at"),
    safety_valve_rps: values.number("safety_valve_rps"),
    contact: values.text("contact"),
    emails: values.list("emails", betweenAddresses),
    notes: values.text("notes"),
  };
}

function CustomerFields({ customer }: { customer?: Customer }) {
  const [tier, setTier] = useState(customer?.tier ?? "");
  const [state, setState] = useState<string>(customer?.state ?? "EVALUATION");
  const changed = tier !== customer?.tier || state !== customer.state;
  const canSchedule = state === "EVALUATION" && tier && !customer?.managed_fields?.includes("state");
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
          hint={
            state === "ENFORCEMENT"
              ? "Held to its tier."
              : `Measured, and not limited.${tier && " Its plan is not enforced yet."}`
          }
        />
      </div>
      {canSchedule && (
        <TimeField
          name="enforce_at"
          label="Enforce from (UTC)"
          value={customer?.enforce_at}
          hint="It switches to ENFORCEMENT by itself at this time. Leave it empty for never."
        />
      )}
      {customer && changed && tier && state === "ENFORCEMENT" && (
        <Forecast customer={customer.id} tier={tier} />
      )}
      <TextField name="contact" label="Contact" value={customer?.contact} />
      <TextField
        name="emails"
        label="Emails"
        value={customer?.emails?.join(", ")}
        hint="These addresses get the mail that the settings turn on."
      />
      <LinesField name="notes" label="Notes" value={customer?.notes} />
      <Disclosure title="Its own safety valve" open={customer?.safety_valve_rps != null}>
        <NumberField
          name="safety_valve_rps"
          label="Safety valve"
          fractional
          value={customer?.safety_valve_rps}
          placeholder="as in the settings"
          hint="Requests a second above which it is limited even in EVALUATION."
        />
      </Disclosure>
    </>
  );
}
