import { useRef, useState } from "preact/hooks";
import type { Limit, Schemas, Tier } from "../../api/model";
import { Problem } from "../../api/problem";
import { BucketFields, LimitFields, readLimit, UnitField } from "../../parts/LimitFields";
import { Button } from "../../ui/Button";
import { TextField } from "../../ui/Field";
import { NumberField } from "../../ui/NumberField";
import type { Values } from "../../ui/values";

export function TierFields({ tier, currency }: { tier?: Tier; currency: string }) {
  return (
    <>
      <TextField name="name" label="Name" value={tier?.name} required autofocus />
      {!tier && (
        <TextField name="id" label="ID" code placeholder="made from the name" hint="It never changes." />
      )}
      <div class="fields">
        <BucketFields prefix="" rps={tier?.rps} burst={tier?.burst_derived ? null : tier?.burst} />
        <UnitField name="unit" value={tier?.unit} />
        <NumberField
          name="price"
          label="Price"
          fractional
          value={tier?.price}
          placeholder="none"
          hint={`${currency} a month.`}
        />
      </div>
      <NamedLimits limits={tier?.limits ?? {}} />
    </>
  );
}

export function readTier(values: Values, tier?: Tier): Schemas["NewTier"] {
  const limits = new Map<string, Limit>();
  for (const name of values.all("limit-name")) {
    if (limits.has(name)) throw Problem.at(`limits.${name}`, "Two limits have this name.");
    limits.set(name, readLimit(values, `limits.${name}`) ?? {});
  }
  return {
    id: tier ? undefined : values.text("id"),
    name: values.text("name"),
    rps: values.number("rps"),
    burst: values.number("burst"),
    unit: values.text("unit") as Tier["unit"],
    price: values.text("price"),
    limits: Object.fromEntries(limits),
  };
}

function NamedLimits({ limits }: { limits: Record<string, Limit> }) {
  const [rows, setRows] = useState(() =>
    Object.entries(limits).map(([name, limit], key) => ({ key, name, limit })),
  );
  const nextKey = useRef(rows.length);
  const controls = useRef<HTMLDivElement>(null);
  const remove = (key: number) => {
    setRows(rows.filter((row) => row.key !== key));
    // The form learns of unsaved edits from this event, which a button does not send.
    controls.current?.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const add = () => {
    const name = rows.length === 0 ? "monthly" : "";
    setRows([...rows, { key: nextKey.current++, name, limit: { period: "month" } }]);
  };
  return (
    <>
      {rows.map((row) => (
        <NamedLimit key={row.key} name={row.name} limit={row.limit} onRemove={() => remove(row.key)} />
      ))}
      <div ref={controls} class="row">
        <Button icon="add" onClick={add}>
          Add a limit
        </Button>
        {rows.length === 0 && <span class="muted">Such as a monthly quota.</span>}
      </div>
    </>
  );
}

function NamedLimit({
  name: savedName,
  limit,
  onRemove,
}: {
  name: string;
  limit: Limit;
  onRemove: () => void;
}) {
  // The fields are named after the limit, as the server's errors are.
  const [name, setName] = useState(savedName);
  return (
    <fieldset class="group inset" aria-label={`Limit ${name}`}>
      <input type="hidden" name="limit-name" value={name} />
      <Button icon="delete" label={`Remove the limit ${name}`} onClick={onRemove} />
      <TextField
        name={`limits.${name}`}
        label="Name of the limit"
        code
        required
        value={savedName}
        onChange={(text) => setName(text.trim())}
        hint="A caller who changes tier keeps what it has used under this name."
      />
      <LimitFields path={`limits.${name}`} limit={limit} required />
    </fieldset>
  );
}
