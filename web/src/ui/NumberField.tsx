import { Field, type FieldProps } from "./Field";

interface Props extends FieldProps {
  value?: number | string | null;
  placeholder?: string;
  fractional?: boolean;
  onChange?: (text: string) => void;
}

/** A text field, because a native number field changes under the wheel and drops the keys that it does not expect. */
export function NumberField({ value, placeholder, fractional, onChange, ...field }: Props) {
  const saved = value?.toString() ?? "";
  return (
    <Field {...field}>
      {(control) => (
        <input
          {...control}
          type="text"
          inputMode={fractional ? "decimal" : "numeric"}
          autocomplete="off"
          defaultValue={saved}
          placeholder={placeholder}
          onInput={({ currentTarget: input }) => {
            input.setCustomValidity(input.value === saved ? "" : numberError(input.value.trim(), fractional));
            onChange?.(input.value);
          }}
        />
      )}
    </Field>
  );
}

/** Says why a text is not plainly a number, or gives "" if it is one or is empty. */
function numberError(text: string, fractional = false): string {
  if (/^(-?\d+)?$/.test(text)) return "";
  if (!fractional) return "Write a whole number in digits alone, such as 10000.";
  if (/^[1-9]\d{0,2}\.\d{3}$/.test(text)) {
    return `A point can also mark thousands. Write ${text.replace(".", "")}, or ${text}0 for the fraction.`;
  }
  return /^-?\d*\.\d+$/.test(text) ? "" : "Write a number in digits, such as 10000 or 0.5.";
}
