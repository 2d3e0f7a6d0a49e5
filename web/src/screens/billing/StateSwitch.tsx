import { useState } from "preact/hooks";
import type { Customer } from "../../api/model";
import { customers, type Version } from "../../api/resources";
import { useParam } from "../../location";
import { TierField } from "../../parts/tiers";
import { Dialog } from "../../ui/Dialog";
import { closeDialog } from "../../ui/Editors";
import type { Values } from "../../ui/values";
import { VersionForm } from "../../ui/VersionForm";
import { states } from "./CustomerEditors";
import { Forecast } from "./Forecast";

/** The dialog at ?switch=STATE. */
export function StateSwitch({ id }: { id: string }) {
  const asked = useParam("switch");
  const state = states.find(([value]) => value === asked)?.[0];
  if (!state) return null;
  const close = () => closeDialog("switch");
  // "No tier" is sent as it was chosen, for the server to refuse.
  const save = (values: Values, { at }: Version<Customer>) =>
    customers.update(at, { state, tier: values.has("tier") ? values.text("tier") : undefined }).then(close);
  return (
    <Dialog title={`Switch to ${state}?`} onClose={close}>
      <VersionForm
        resource={customers}
        id={id}
        verb="Switch"
        done={`Now in ${state}`}
        act={save}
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
