import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./Button";

interface Props {
  title: string;
  /** A panel slides in at the side and holds a form; otherwise it is a small box in the middle. */
  panel?: boolean;
  /** Without it the dialog cannot be dismissed, and hides the screen behind it. */
  onClose?: () => void;
  children: ComponentChildren;
}

/** A modal dialog, open for as long as it is mounted. */
export function Dialog({ title, panel, onClose, children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();

  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    // Closing, unlike removing, gives the focus back to whatever opened it.
    return () => dialog?.close();
  }, []);

  return (
    <dialog
      ref={ref}
      class={`${panel ? "panel" : "box"} ${onClose ? "" : "opaque"}`}
      aria-labelledby={id}
      onClose={({ currentTarget: dialog }) => {
        if (!dialog.isConnected) return;
        // Escape has closed it, but its owner decides: there may be unsaved edits.
        dialog.showModal();
        onClose?.();
      }}
    >
      <div class="dialog-head">
        <h2 id={id}>{title}</h2>
        {onClose && <Button icon="close" label="Close" onClick={onClose} />}
      </div>
      {children}
    </dialog>
  );
}
