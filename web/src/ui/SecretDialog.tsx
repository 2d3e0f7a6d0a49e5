import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { Snippet } from "./Snippet";

interface Props {
  /** What the secret is, such as "token". */
  noun: string;
  secret: string;
  onClose: () => void;
}

/** Shows a new secret, the only time that it can be seen. */
export function SecretDialog({ noun, secret, onClose }: Props) {
  return (
    <Dialog title={`Copy the ${noun} now`} onClose={onClose}>
      {/* The focus starts on no button, so that a second Enter from the form before cannot dismiss it. */}
      <div class="form-body" tabIndex={-1} autofocus>
        <p>It is shown this once, and cannot be looked up later.</p>
        <Snippet text={secret} />
      </div>
      <div class="form-foot">
        <Button kind="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
