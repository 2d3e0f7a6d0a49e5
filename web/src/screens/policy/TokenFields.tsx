import { useState } from "preact/hooks";
import type { Schemas, Token } from "../../api/model";
import { CustomerField } from "../../parts/CustomerField";
import { TierField } from "../../parts/tiers";
import { SelectField, TextField, TimeField } from "../../ui/Field";
import { Disclosure } from "../../ui/Group";
import type { Values } from "../../ui/values";

export function readToken(values: Values): Schemas["NewToken"] {
  return {
    publisher: values.text("publisher"),
    customer: values.text("customer"),
    // The menu of tiers is absent until they have loaded, and that must not clear a publisher's.
    tier: values.has("tier") || values.has("customer") ? values.text("tier") : undefined,
    note: values.text("note"),
    expires: values.time("expires"),
    sha256: values.text("sha256") || undefined,
  };
}

const holders = [
  ["publisher", "A publisher"],
  ["customer", "A customer"],
] as const;

export function TokenFields({ token, customer }: { token?: Token; customer?: string }) {
  const ofCustomer = token?.customer ?? customer;
  const [kind, setKind] = useState(ofCustomer ? "customer" : "publisher");
  return (
    <>
      <SelectField
        name="holder"
        label="Held by"
        choices={holders}
        value={kind}
        onChange={setKind}
        autofocus
      />
      {kind === "customer" ? (
        <CustomerField required value={ofCustomer} />
      ) : (
        <>
          <TextField
            name="publisher"
            label="Publisher"
            code
            required
            value={token?.publisher}
            hint="The ID that your app knows them by."
          />
          <TierField value={token?.tier} none="None: the publisher defaults" />
        </>
      )}
      <TextField name="note" label="Note" value={token?.note} />
      <TimeField
        name="expires"
        label="Expires (UTC)"
        value={token?.expires}
        hint="Leave it empty for never."
      />
      {!token && (
        <Disclosure title="Register a token that your app issued">
          <TextField
            name="sha256"
            label="SHA-256 of your own token"
            code
            hint="Leave it empty to have a token made."
          />
        </Disclosure>
      )}
    </>
  );
}
