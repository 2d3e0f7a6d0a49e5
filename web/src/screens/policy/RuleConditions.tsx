import type { Rule } from "../../api/model";
import { useTiers } from "../../parts/tiers";
import { ChecksField } from "../../ui/ChecksField";
import { LinesField, TextField } from "../../ui/Field";
import { Disclosure, Group } from "../../ui/Group";

export function RuleConditions({ rule }: { rule?: Rule }) {
  return (
    <Group title="Requests that match all of these">
      <TextField
        name="path"
        label="Path"
        autofocus={!!rule}
        code
        value={rule?.path}
        placeholder="any"
        hint="/api also matches /api/search. A * is any text within a segment, and {name} is one segment."
      />
      <div class="fields">
        <TextField name="host" label="Host" code value={rule?.host} placeholder="any" />
        <TextField name="methods" label="Methods" code value={rule?.methods?.join(", ")} placeholder="any" />
      </div>
      <MoreConditions rule={rule} />
    </Group>
  );
}

const callers = [
  ["anonymous", "Anonymous"],
  ["publisher", "Publishers"],
  ["customer", "Customers"],
] as const;

function MoreConditions({ rule }: { rule?: Rule }) {
  const tiers = useTiers().data?.map(({ id, name }) => [id, name] as const) ?? [];
  const headers = Object.entries(rule?.headers ?? {}).map(([name, value]) => `${name}: ${value}`);
  const lines = { code: true, rows: 2, placeholder: "any" };
  const used = [rule?.callers, rule?.tiers, rule?.cidrs, rule?.identities, headers].some(
    (list) => list?.length,
  );
  return (
    <Disclosure title="Callers, tiers, addresses and headers" open={used}>
      <ChecksField
        name="callers"
        label="Kinds of caller"
        choices={callers}
        value={rule?.callers}
        hint="With none checked, any."
      />
      {(tiers.length > 0 || !!rule?.tiers?.length) && (
        <ChecksField name="tiers" label="Tiers" choices={tiers} value={rule?.tiers} />
      )}
      <div class="fields">
        <LinesField
          {...lines}
          name="cidrs"
          label="Address ranges"
          value={rule?.cidrs?.join("\n")}
          hint="One a line, such as 192.0.2.0/24."
        />
        <LinesField
          {...lines}
          name="identities"
          label="Identities"
          value={rule?.identities?.join("\n")}
          hint="One a line, such as publisher:12345."
        />
      </div>
      <LinesField
        {...lines}
        name="headers"
        label="Headers"
        value={headers.join("\n")}
        hint="One a line, such as User-Agent: *bot*."
      />
    </Disclosure>
  );
}
