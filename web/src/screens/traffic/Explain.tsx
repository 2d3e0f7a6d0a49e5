import { useEffect, useRef, useState } from "preact/hooks";
import { api, data } from "../../api/client";
import type { Explanation, Question } from "../../api/model";
import { duration } from "../../format";
import { href, navigate, useLocation } from "../../location";
import { IdentityLink, sourceName, sources } from "../../parts/cells";
import { LimitTable } from "../../usage/LimitTable";
import { TextField } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Icon } from "../../ui/Icon";
import { Empty } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import type { Values } from "../../ui/values";

// The token and the cookie are secrets, and stay out of the URL.
const inUrl = ["ip", "forwarded_for", "publisher", "method", "host", "path"] as const;

export function Explain() {
  const asked = useLocation().searchParams;
  const [explanation, setExplanation] = useState<Explanation>();

  // On a narrow screen the answer is below the form.
  const workings = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (explanation) workings.current?.scrollIntoView({ block: "nearest" });
  }, [explanation]);

  async function ask(values: Values) {
    const shared = Object.fromEntries(inUrl.map((name) => [name, values.text(name)]));
    const body: Question = { ...shared, token: values.text("token"), session: values.text("session") };
    navigate(href("/explain", shared), { replace: true });
    setExplanation(undefined);
    setExplanation(await data(api.POST("/explain", { body })));
  }

  return (
    <Page
      title="Why was this denied?"
      about="Follows a request through the limiter as it stands now. Nothing is charged."
    >
      <div class="aside-first">
        <Card padded>
          <Form verb="Explain" onSubmit={ask} submitOnMount={asked.size > 0}>
            <TextField name="ip" label="Address" code value={asked.get("ip")} placeholder="203.0.113.7" />
            <TextField name="token" label="Access token" code />
            <TextField name="path" label="Path" code value={asked.get("path")} placeholder="/" />
            <div class="fields">
              <TextField name="method" label="Method" code value={asked.get("method") ?? "GET"} />
              <TextField name="host" label="Host" code value={asked.get("host")} />
            </div>
            <div class="fields">
              <TextField name="publisher" label="Publisher" code value={asked.get("publisher")} />
              <TextField name="session" label="Session cookie" code />
            </div>
            <TextField
              name="forwarded_for"
              label="Forwarding header"
              code
              value={asked.get("forwarded_for")}
              hint="Counts only if the address is a trusted proxy."
            />
          </Form>
        </Card>
        <div ref={workings} class="workings stack" aria-live="polite">
          {explanation ? (
            <Workings explanation={explanation} />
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

function Workings({ explanation }: { explanation: Explanation }) {
  const { steps, rules, limits, identity, exempt, untrusted_forward: untrusted } = explanation;
  return (
    <>
      <Verdict explanation={explanation} />
      {untrusted && (
        <Notice tone="warn" title="The forwarding header was ignored">
          The address is not one of the <a href="/settings">trusted proxies</a>, so it is taken for the
          caller.
        </Notice>
      )}
      <Card padded title="Who is calling" actions={identity && <IdentityLink identity={identity} />}>
        <ol class="steps">
          {sources.map(([source]) => {
            const step = steps.find((one) => one.source === source);
            return (
              <li key={source} class={step?.matched ? "good" : "neutral"}>
                <Icon name={step?.matched ? "check" : step ? "close" : "down"} />
                <strong>{sourceName(source)}</strong>
                <span class={step?.matched ? undefined : "muted"}>{step?.detail ?? "Not asked."}</span>
              </li>
            );
          })}
        </ol>
      </Card>
      <Card
        title="Limits"
        about={
          <>
            {rules.length === 0 ? "No rule matches." : "Matching rules:"}
            {rules.map((id) => (
              <a key={id} class="spaced" href={href("/rules", { q: id })}>
                {id}
              </a>
            ))}
            {exempt && " The request is exempt from the usual limits."}
            {explanation.cost > 1 && ` It costs ${explanation.cost}.`}
          </>
        }
      >
        <LimitTable standings={limits} />
      </Card>
    </>
  );
}

function Verdict({ explanation }: { explanation: Explanation }) {
  const { allowed, hopeless, limit_name: limit, retry_after: wait, shadow_limit: shadow } = explanation;
  if (!allowed) {
    return (
      <Notice tone="bad" title={`Denied by ${limit}`}>
        {hopeless
          ? "Waiting will not help: the limit is below the request's cost."
          : `It would pass in ${duration(wait)}.`}
      </Notice>
    );
  }
  if (shadow) {
    return (
      <Notice tone="warn" title="Allowed, for now">
        {shadow} would deny it, but is in shadow.
      </Notice>
    );
  }
  return (
    <Notice tone="good" title="Allowed">
      {explanation.identity
        ? "No limit stands in its way."
        : "That is for a caller who has used nothing. Give an address or a good token to ask about a real one."}
    </Notice>
  );
}
