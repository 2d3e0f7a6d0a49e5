import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";

export function Group({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <fieldset class="group">
      <legend>{title}</legend>
      {children}
    </fieldset>
  );
}

/** Folds away the fields that most people do not need. They are submitted all the same. */
export function Disclosure({
  title,
  open,
  children,
}: {
  title: string;
  open?: boolean;
  children: ComponentChildren;
}) {
  return (
    <details class="disclosure" open={useRef(open).current}>
      <summary>{title}</summary>
      <div class="group">{children}</div>
    </details>
  );
}
