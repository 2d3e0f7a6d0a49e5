import { useContext, useState } from "preact/hooks";
import type { Schemas } from "../api/model";
import { Problem } from "../api/problem";
import { sendFile, type Attempt, type Outcome } from "../api/upload";
import { Field, options, type Choices } from "../ui/Field";
import { Refusal } from "../ui/Form";

type Column = Schemas["Column"];

const roles: Choices = [
  ["", "Choose…"],
  ["cidr", "Addresses or ranges"],
  ["start", "First address of a range"],
  ["end", "Last address of a range"],
  ["mask", "Mask or prefix length"],
  ["customer", "Customer"],
  ["note", "Note"],
  ["contact", "Contact of a new customer"],
  ["tier", "Tier of a new customer"],
  ["-", "Not read"],
];

/** Shows how an address list's columns were read, and lets the user say otherwise. */
export function useColumnPicker() {
  const [{ columns, chosen }, setState] = useState({ columns: [] as Column[], chosen: false });

  /** Has `sendWith` send the list with the user's choice. If the server asks about the columns, it shows them. */
  async function send<Report extends { columns: Column[] }>(
    attempt: Attempt,
    sendWith: (columns: string) => Promise<Outcome<Report>>,
  ) {
    try {
      const outcome = await sendWith(chosen ? columns.map((column) => column.read_as).join(",") : "");
      if (!chosen) setState({ columns: outcome.report.columns, chosen });
      return outcome;
    } catch (cause) {
      const { status, fields } = Problem.of(cause);
      if (!chosen && status === 422) {
        const listed = await sendFile("/imports/columns", {}, { ...attempt, etag: undefined }).catch(
          () => undefined,
        );
        const asked = fields.some(({ field }) => field === "columns");
        setState({ columns: listed?.report.columns ?? [], chosen: asked && listed !== undefined });
      }
      throw cause;
    }
  }

  const choose = (at: number, role: string) =>
    setState({ columns: columns.map((c, i) => (i === at ? { ...c, read_as: role } : c)), chosen: true });
  return {
    send,
    forget: () => setState({ columns: [], chosen: false }),
    picker: <ColumnPicker columns={columns} required={chosen} onChoose={choose} />,
  };
}

interface Props {
  columns: Column[];
  required: boolean;
  onChoose: (at: number, role: string) => void;
}

function ColumnPicker({ columns, required, onChoose }: Props) {
  const doubt = useContext(Refusal)?.fields.find(({ field }) => field === "columns");
  return (
    <fieldset name="columns" class="group column-picker" hidden={columns.length === 0 && !doubt}>
      <legend>How each column is read</legend>
      {doubt && (
        <p class="error" role="alert">
          Say what each column holds: {doubt.message}.
        </p>
      )}
      {columns.map(({ heading, example, read_as: role }, i) => (
        <Field
          key={i}
          name={`column-${i}`}
          label={heading || `Column ${i + 1}`}
          hint={example ? `Such as ${example}` : "Empty"}
          required={required}
        >
          {(control) => (
            <select {...control} value={role} onInput={(event) => onChoose(i, event.currentTarget.value)}>
              {options(roles)}
            </select>
          )}
        </Field>
      ))}
    </fieldset>
  );
}
