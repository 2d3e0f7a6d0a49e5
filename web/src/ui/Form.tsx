import { createContext, type ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Problem, type FieldError } from "../api/problem";
import { emit } from "../events";
import { markUnsaved } from "../unsaved";
import { Button } from "./Button";
import { Notice } from "./Notice";
import { Values } from "./values";

/** Why the form's last submit failed. */
export const Refusal = createContext<Problem | undefined>(undefined);

/** Thrown by `onSubmit` when the user has called the submit off. The form stays as it is. */
export class Cancelled extends Error {}

interface Props {
  /** The submit button's text. Without it the form is read-only. */
  verb?: string;
  danger?: boolean;
  /** Marks the form as a write: on success this is announced, and what is on show is loaded again. */
  done?: string;
  /** Asks before its unsaved edits are dropped. */
  guarded?: boolean;
  submitOnMount?: boolean;
  onSubmit: (values: Values) => Promise<unknown>;
  onCancel?: () => void;
  /** Loads the object afresh, after someone else changed it. */
  onReload?: () => void;
  onInput?: (values: Values) => void;
  children: ComponentChildren;
}

/** A native form that shows each error, the browser's or the server's, at its field. */
export function Form(props: Props) {
  const { verb, danger, done, guarded, onSubmit, onCancel, onReload, onInput, children } = props;
  const ref = useRef<HTMLFormElement>(null);
  const [problem, setProblem] = useState<Problem>();
  const [busy, setBusy] = useState(false);

  // Browsers honour autofocus only while a page loads or a dialog opens, and a form may come later.
  useLayoutEffect(() => ref.current?.querySelector<HTMLElement>("[autofocus]")?.focus(), []);

  const submitOnMount = useRef(props.submitOnMount).current;
  useLayoutEffect(() => {
    const form = ref.current;
    if (!form) return;
    if (submitOnMount) form.requestSubmit();
    return () => markUnsaved(form, false);
  }, [submitOnMount]);

  function setUnsaved(unsaved: boolean) {
    if (guarded && ref.current) markUnsaved(ref.current, unsaved);
  }

  useLayoutEffect(() => {
    const form = ref.current;
    if (!problem || !form) return;
    form.querySelector("[role=alert]")?.scrollIntoView({ block: "center" });
    const controls = [...form.querySelectorAll<HTMLInputElement>("[name]")];
    const invalid = controls.filter(({ name }) => problem.fields.some(({ field }) => field === name));
    for (const control of invalid) control.closest("details")?.setAttribute("open", "");
    invalid[0]?.focus();
  }, [problem]);

  async function submit(form: HTMLFormElement) {
    setBusy(true);
    // A save that succeeds closes its dialog, and that must not ask.
    setUnsaved(false);
    try {
      throwIfInvalid(form);
      await onSubmit(new Values(form));
      setProblem(undefined);
      if (done) {
        emit("toast", done);
        emit("data-changed");
      }
    } catch (cause) {
      setUnsaved(true);
      if (!(cause instanceof Cancelled)) setProblem(Problem.of(cause));
    }
    setBusy(false);
  }

  function reload() {
    setProblem(undefined);
    setUnsaved(false);
    onReload?.();
  }

  function cancel() {
    setUnsaved(false);
    onCancel?.();
  }

  const fields = problem?.fields ?? [];
  const elsewhere = fields.filter(({ field }) => !ref.current?.elements.namedItem(field));
  return (
    <form
      ref={ref}
      noValidate
      aria-busy={busy}
      onInput={(event) => {
        setUnsaved(true);
        onInput?.(new Values(event.currentTarget));
      }}
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) void submit(event.currentTarget);
      }}
    >
      <fieldset class="form-body" disabled={!verb}>
        {problem && (fields.length === 0 || elsewhere.length > 0) && (
          <Failure problem={problem} details={elsewhere} onReload={onReload && reload} />
        )}
        <Refusal.Provider value={problem}>{children}</Refusal.Provider>
      </fieldset>
      {verb && (
        <div class="form-foot">
          {onCancel && <Button onClick={cancel}>Cancel</Button>}
          <Button submit kind={danger ? "danger" : "primary"}>
            {verb}
          </Button>
        </div>
      )}
    </form>
  );
}

function throwIfInvalid(form: HTMLFormElement): void {
  const invalid = [...form.querySelectorAll<HTMLInputElement>("[name]:invalid")];
  const fields = invalid.map((control) => ({ field: control.name, message: control.validationMessage }));
  if (fields.length > 0) throw new Problem(422, "Some fields need another look.", fields);
}

function Failure(props: { problem: Problem; details: FieldError[]; onReload?: () => void }) {
  const { problem, details, onReload } = props;
  if (problem.status === 412) {
    return (
      <Notice
        tone="bad"
        title="Someone else changed this in the meantime"
        action={onReload && <Button onClick={onReload}>Load their version</Button>}
      >
        Nothing was saved. Start again from their version.
      </Notice>
    );
  }
  return (
    <Notice tone="bad">
      <p class="refusal">{problem.message}</p>
      {details
        .filter(({ message }) => !problem.message.includes(message))
        .map(({ field, message }) => (
          <p key={field + message}>{field ? `${field}: ${message}` : message}</p>
        ))}
    </Notice>
  );
}
