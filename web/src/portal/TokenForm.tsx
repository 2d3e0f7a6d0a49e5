import { useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { Card } from "../ui/Page";

export function TokenForm({ onToken }: { onToken: (token: string) => void }) {
  const [typed, setTyped] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    // People paste a header's whole value, or a whole link.
    onToken(typed.trim().replace(/^bearer\s+|^https?:.*#/i, ""));
    setTyped("");
  };
  return (
    <Card
      padded
      title="Do you have an account?"
      about="Requests with a token, from a signed-in user or from a company's network have limits of their own. Open the link that you were sent, or enter your API token."
    >
      <form class="token" onSubmit={submit}>
        <input
          type="password"
          required
          autocomplete="off"
          aria-label="API token"
          placeholder="API token"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <Button submit>Show my usage</Button>
      </form>
    </Card>
  );
}
