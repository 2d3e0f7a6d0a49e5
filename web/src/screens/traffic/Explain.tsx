import { useEffect, useRef, useState } from "preact/hooks";
import { api, data } from "../../api/client";
import type { Explanation, Question } from "../../api/model";
import { href, navigate, useLocation } from "../../location";
import { LinesField, TextField } from "../../ui/Field";
import { Disclosure } from "../../ui/Group";
import { Form } from "../../ui/Form";
import { Empty } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import type { Values } from "../../ui/values";
import { ExplanationView } from "./ExplanationView";

// Tokens, cookies, headers and keys may be secret or personal, and stay out of the URL.
const usual = ["ip", "method", "host", "path"] as const;
const further = ["identity", "publisher", "customer", "tier", "forwarded_for"] as const;

export function Explain() {
  const asked = useLocation().searchParams;
  const [explanation, setExplanation] = useState<Explanation>();

  // On a narrow screen the answer is below the form.
  const answer = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (explanation) answer.current?.scrollIntoView({ block: "nearest" });
  }, [explanation]);

  async function ask(values: Values) {
    setExplanation(undefined);
    const shared = Object.fromEntries([...usual, ...further].map((name) => [name, values.text(name)]));
    const body: Question = {
      ...shared,
      token: values.text("token"),
      session: values.text("session"),
      headers: values.pairs("headers"),
      keys: values.pairs("keys"),
    };
    navigate(href("/explain", shared), { replace: true });
    setExplanation(await data(api.POST("/explain", { body })));
  }

  const fromUrl = (name: string) => ({ name, code: true, value: asked.get(name) });
  return (
    <Page
      title="Why was this denied?"
      about="Follows a request through the limiter as it stands now. Nothing is charged."
    >
      <div class="aside-first">
        <Card padded>
          <Form verb="Explain" onSubmit={ask} submitOnMount={asked.size > 0}>
            <TextField {...fromUrl("ip")} label="Address" placeholder="203.0.113.7" />
            <TextField name="token" label="Access token" code />
            <TextField {...fromUrl("path")} label="Path" placeholder="/" />
            <div class="fields">
              <TextField {...fromUrl("method")} label="Method" value={asked.get("method") ?? "GET"} />
              <TextField {...fromUrl("host")} label="Host" />
            </div>
            <Disclosure title="More about the request" open={further.some((name) => asked.has(name))}>
              <TextField
                {...fromUrl("identity")}
                label="Identity"
                hint="In place of an address or a token, as a breach names it."
              />
              <div class="fields">
                <TextField {...fromUrl("publisher")} label="Publisher" />
                <TextField {...fromUrl("tier")} label="Tier" />
                <TextField {...fromUrl("customer")} label="Customer" />
                <TextField name="session" label="Session cookie" code />
              </div>
              <TextField
                {...fromUrl("forwarded_for")}
                label="Forwarding header"
                hint="Counts only if the address is a trusted proxy."
              />
              <LinesField name="headers" label="Headers" code rows={2} placeholder="User-Agent: curl" />
              <LinesField name="keys" label="Keys" code rows={2} placeholder="account: ada" />
            </Disclosure>
          </Form>
        </Card>
        <div ref={answer} class="explanation stack" aria-live="polite">
          {explanation ? (
            <ExplanationView explanation={explanation} />
          ) : (
            <Card>
              <Empty icon="explain" title="Describe a request">
                An address, a token or a path is enough to start with.
              </Empty>
            </Card>
          )}
        </div>
      </div>
    </Page>
  );
}
