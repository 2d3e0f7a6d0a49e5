import { useState } from "preact/hooks";
import { api, data } from "../api/client";
import { useQuery } from "../api/query";
import { Field } from "../ui/Field";

interface Props {
  value?: string;
  required?: boolean;
  hint?: string;
}

/** Takes a customer's id. There may be too many for a menu, so it suggests those that match what is typed. */
export function CustomerField({
  value = "",
  required,
  hint = "Its ID. Type part of a name to find it.",
}: Props) {
  const [q, setQ] = useState(value);
  const matches = useQuery(() => data(api.GET("/customers", { params: { query: { q, limit: 20 } } })), [q], {
    keepPrevious: true,
  });
  return (
    <Field name="customer" label="Customer" required={required} hint={hint}>
      {(control) => (
        <>
          <input
            {...control}
            class="code"
            list={`${control.id}-matches`}
            autocomplete="off"
            value={q}
            onInput={(event) => setQ(event.currentTarget.value)}
          />
          <datalist id={`${control.id}-matches`}>
            {matches.data?.items.map(({ id, name }) => (
              <option key={id} value={id} label={name} />
            ))}
          </datalist>
        </>
      )}
    </Field>
  );
}
