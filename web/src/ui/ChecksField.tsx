import { useControl, type Choices, type FieldProps } from "./Field";

interface Props extends FieldProps {
  choices: Choices;
  value?: readonly string[] | null;
  /** One choice a line, for long texts. */
  stacked?: boolean;
}

/** A group of checkboxes with one name, which `Values.all` reads. */
export function ChecksField({ choices, value, stacked, ...field }: Props) {
  const { control, notes } = useControl(field);
  // A saved value that is not among the choices is offered too, so that saving the form does not drop it.
  const unlisted = value?.filter((one) => !choices.some(([choice]) => choice === one)) ?? [];
  return (
    <fieldset class="field" disabled={control.disabled} aria-describedby={control["aria-describedby"]}>
      <legend>{field.label}</legend>
      <div class={stacked ? "checks stacked" : "checks"}>
        {[...choices, ...unlisted.map((one) => [one, one] as const)].map(([choice, text]) => (
          <label key={choice}>
            <input
              type="checkbox"
              name={field.name}
              value={choice}
              defaultChecked={value?.includes(choice)}
            />
            {text}
          </label>
        ))}
      </div>
      {notes}
    </fieldset>
  );
}
