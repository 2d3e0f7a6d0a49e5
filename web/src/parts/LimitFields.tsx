import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Limit } from "../api/model";
import { Problem } from "../api/problem";
import { SelectField } from "../ui/Field";
import { NumberField } from "../ui/NumberField";
import { Notice } from "../ui/Notice";
import type { Values } from "../ui/values";
import { kindOf } from "../usage/limits";

const kinds = [
  ["window", "Rolling window"],
  ["bucket", "Rate and burst"],
  ["quota", "Calendar quota"],
  ["concurrency", "Requests at once"],
] as const;

const periods = [
  ["month", "Month"],
  ["week", "Week, from Monday"],
  ["day", "Day"],
] as const;

const units = [
  ["cost", "Each request's cost"],
  ["requests", "Each request as 1"],
] as const;

interface Props {
  /** Where the limit stands in the request, such as "limit" or "limits.monthly". */
  path: string;
  limit?: Limit | null;
  /** Otherwise an empty number means that there is no limit. */
  required?: boolean;
  /** Further fields of the limit. */
  children?: ComponentChildren;
}

/** The fields of one limit, of any kind. `readLimit` reads them. */
export function LimitFields({ path, limit, required, children }: Props) {
  const [kind, setKind] = useState<string>(limit ? kindOf(limit) : "window");
  const size = { required, placeholder: required ? undefined : "none" };
  return (
    <div class="fields">
      <SelectField name={`${path}.kind`} label="Kind" choices={kinds} value={kind} onChange={setKind} />
      {kind === "concurrency" ? (
        <NumberField
          {...size}
          name={`${path}.concurrent`}
          label="At once"
          value={limit?.concurrent}
          hint="Admitted, and not yet settled."
        />
      ) : (
        <UnitField name={`${path}.unit`} value={limit?.unit} />
      )}
      {(kind === "window" || kind === "quota") && (
        <NumberField
          {...size}
          name={`${path}.count`}
          label="Limit"
          value={limit?.count}
          hint="A limit of 0 is a block."
        />
      )}
      {kind === "window" && (
        <NumberField name={`${path}.seconds`} label="Window" value={limit?.seconds} hint="In seconds." />
      )}
      {kind === "quota" && (
        <SelectField
          name={`${path}.period`}
          label="Period"
          choices={periods}
          value={limit?.period}
          hint="It starts afresh with each, in UTC."
        />
      )}
      {kind === "bucket" && (
        <BucketFields prefix={`${path}.`} rps={limit?.rps} burst={limit?.burst} required={required} />
      )}
      {children}
    </div>
  );
}

export function UnitField({ name, value }: { name: string; value?: string }) {
  return <SelectField name={name} label="Counts" choices={units} value={value || "cost"} />;
}

interface BucketProps {
  prefix: string;
  rps?: number | null;
  burst?: number | null;
  required?: boolean;
}

export function BucketFields({ prefix, rps, burst, required }: BucketProps) {
  const [admitsNothing, setAdmitsNothing] = useState(burst === 0);
  return (
    <>
      <NumberField
        name={`${prefix}rps`}
        label="Rate"
        value={rps}
        fractional
        required={required}
        placeholder={required ? undefined : "none"}
        hint="Requests a second."
      />
      <NumberField
        name={`${prefix}burst`}
        label="Burst"
        value={burst}
        placeholder="5 × rate"
        hint="Requests that may come at once."
        onChange={(text) => setAdmitsNothing(/^\s*0+\s*$/.test(text))}
      />
      {admitsNothing && (
        <Notice tone="warn" title="A burst of 0 admits nothing">
          Every request is denied, whatever the rate. Leave it empty for five times the rate.
        </Notice>
      )}
    </>
  );
}

/** Reads a LimitFields. It gives null if the limit's size was left empty. */
export function readLimit(values: Values, path: string): Limit | null {
  const number = (field: string) => values.number(`${path}.${field}`);
  const [count, rps, concurrent] = [number("count"), number("rps"), number("concurrent")];
  if (concurrent !== null) return { concurrent };

  const unit = values.text(`${path}.unit`) === "requests" ? "requests" : undefined;
  if (rps !== null) return { rps, burst: number("burst") ?? undefined, unit };
  if (count !== null) {
    const period = values.text(`${path}.period`) as Limit["period"] | "";
    return period ? { count, period, unit } : { count, seconds: number("seconds") ?? 0, unit };
  }
  if (number("seconds") !== null) throw Problem.at(`${path}.count`, "A window needs a number of requests.");
  if (number("burst") !== null) throw Problem.at(`${path}.rps`, "A burst needs a rate.");
  return null;
}
