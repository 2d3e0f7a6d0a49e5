import type { ComponentChildren } from "preact";
import { Button } from "./Button";
import { Dialog } from "./Dialog";

interface Props {
  title: string;
  /** The text of the button that loses something. */
  yes: string;
  no: string;
  onAnswer: (yes: boolean) => void;
  children: ComponentChildren;
}

/** Asks before something is lost. The focus starts on Close, so a stray Enter answers no. */
export function Question({ title, yes, no, onAnswer, children }: Props) {
  return (
    <Dialog title={title} onClose={() => onAnswer(false)}>
      <div class="form-body">{children}</div>
      <div class="form-foot">
        <Button onClick={() => onAnswer(false)}>{no}</Button>
        <Button kind="danger" onClick={() => onAnswer(true)}>
          {yes}
        </Button>
      </div>
    </Dialog>
  );
}
