import type { ComponentChildren } from "preact";
import { Dialog } from "./Dialog";
import { Form } from "./Form";
import type { Values } from "./values";

interface Props {
  title: string;
  verb: string;
  danger?: boolean;
  /** Announced once the action has succeeded. */
  done: string;
  action: (values: Values) => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

/** Asks before an action, and stays open to show why it failed. */
export function Confirm({ title, verb, danger, done, action, onClose, children }: Props) {
  return (
    <Dialog title={title} onClose={onClose}>
      <Form
        verb={verb}
        danger={danger}
        done={done}
        onSubmit={(values) => action(values).then(onClose)}
        onCancel={onClose}
      >
        {children}
      </Form>
    </Dialog>
  );
}
