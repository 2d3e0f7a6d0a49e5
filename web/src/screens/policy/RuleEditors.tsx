import type { Rule, Schemas } from "../../api/model";
import { Problem } from "../../api/problem";
import { rules } from "../../api/resources";
import { Editors } from "../../ui/Editors";
import { CheckField, Group, LinesField, NumberField, TextField, TimeField } from "../../ui/Field";
import { betweenAddresses, type Values } from "../../ui/values";

export function RuleEditors() {
  return (
    <Editors
      resource={rules}
      fields={(rule) => <RuleFields rule={rule} />}
      body={ruleBody}
      deleteWarning={(rule) => (
        <>
          The requests that <strong>{rule.id}</strong> matches go on to the next rule, or get their usual
          limits.
        </>
      )}
    />
  );
}

function ruleBody(values: Values, rule?: Rule): Schemas["NewRule"] {
  const count = values.number("limit.count");
  const seconds = values.number("limit.seconds");
  if (count === null && seconds !== null)
    throw Problem.at("limit.count", "A window needs a number of requests.");
  return {
    id: rule ? undefined : values.text("id"),
    position: values.number("position") ?? undefined,
    expires: values.time("expires"),
    host: values.text("host"),
    methods: values.list("methods", /[\s,]+/),
    path: values.text("path"),
    cidrs: values.list("cidrs", betweenAddresses),
    identities: values.list("identities"),
    exempt: values.has("exempt"),
    cost: values.number("cost"),
    limit: count === null ? null : { count, seconds: seconds ?? 0 },
    shadow: values.has("shadow"),
  };
}

function RuleFields({ rule }: { rule?: Rule }) {
  return (
    <>
      {rule ? (
        <code>{rule.id}</code>
      ) : (
        <TextField name="id" label="ID" code autofocus hint="Names the rule in breaches, such as login." />
      )}
      <div class="fields">
        <NumberField name="position" label="Order" value={rule?.position} placeholder="last" />
        <TimeField name="expires" label="Expires (UTC)" value={rule?.expires} />
      </div>
      <Group title="Requests that match all of these">
        <TextField
          name="path"
          label="Path"
          autofocus={!!rule}
          code
          value={rule?.path}
          placeholder="any"
          hint="Whole segments from the start: /api also matches /api/search."
        />
        <div class="fields">
          <TextField name="host" label="Host" code value={rule?.host} placeholder="any" />
          <TextField
            name="methods"
            label="Methods"
            code
            value={rule?.methods?.join(", ")}
            placeholder="any"
          />
        </div>
        <div class="fields">
          <LinesField
            name="cidrs"
            label="Address ranges"
            code
            rows={2}
            value={rule?.cidrs?.join("\n")}
            placeholder="any"
            hint="One a line, such as 192.0.2.0/24."
          />
          <LinesField
            name="identities"
            label="Identities"
            code
            rows={2}
            value={rule?.identities?.join("\n")}
            placeholder="any"
            hint="One a line, such as publisher:12345."
          />
        </div>
      </Group>
      <Group title="Effect">
        <CheckField
          name="exempt"
          label="Exempt"
          value={rule?.exempt}
          hint="Lifts the caller's usual limits, and keeps the request off a customer's bill."
        />
        <div class="fields">
          <NumberField
            name="limit.count"
            label="Limit"
            value={rule?.limit?.count}
            placeholder="none"
            hint="Requests for each caller; 0 blocks."
          />
          <NumberField name="limit.seconds" label="Window" value={rule?.limit?.seconds} hint="In seconds." />
        </div>
        <NumberField
          name="cost"
          label="Cost"
          value={rule?.cost}
          placeholder="1"
          hint="What each request counts as."
        />
        <CheckField
          name="shadow"
          label="Shadow"
          value={rule?.shadow}
          hint="Only records what the limit would deny. The rule has no other effect."
        />
      </Group>
    </>
  );
}
