import type { Explanation } from "../../api/model";
import { count, duration, minute } from "../../format";
import { IdentityLink, ruleUrl, sourceName, sources } from "../../parts/cells";
import { Icon } from "../../ui/Icon";
import { Badge, Notice } from "../../ui/Notice";
import { Card } from "../../ui/Page";
import { LimitTable } from "../../usage/LimitTable";
import { SharedCounts } from "./SharedCounts";

export function ExplanationView({ explanation }: { explanation: Explanation }) {
  const { steps, rules, limits, identity, tier, exempt, cost, notes } = explanation;
  return (
    <>
      <Verdict explanation={explanation} />
      {explanation.allowed && identity && <SharedCounts identity={identity} />}
      {explanation.untrusted_forward && (
        <Notice tone="warn" title="The forwarding header was ignored">
          The address is not one of the <a href="/settings">trusted proxies</a>, so it is taken for the
          caller.
        </Notice>
      )}
      <Card
        padded
        title="Who is calling"
        actions={
          identity && (
            <>
              {tier && <Badge tone="info">Tier {tier}</Badge>}
              <IdentityLink identity={identity} />
            </>
          )
        }
      >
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
              <a key={id} class="spaced" href={ruleUrl(id)}>
                {id}
              </a>
            ))}
            {exempt && " The request is exempt from the usual limits."}
            {cost > 1 && ` It costs ${count(cost)}.`}
          </>
        }
      >
        <LimitTable limits={limits} />
      </Card>
      {notes.map((note) => (
        <Notice key={note} tone="neutral">
          {note}
        </Notice>
      ))}
    </>
  );
}

function Verdict({ explanation }: { explanation: Explanation }) {
  const {
    allowed,
    hopeless,
    block,
    limit_name: limit,
    retry_after: wait,
    shadow_limit: shadow,
    used_up: usedUp,
  } = explanation;
  if (!allowed && block) {
    return (
      <Notice tone="bad" title={block.expires ? `Blocked until ${minute(block.expires)} UTC` : "Blocked"}>
        The rule <a href={ruleUrl(block.rule)}>{block.rule}</a> admits nothing, and{" "}
        {block.expires ? `expires in ${duration(block.retry_after, 2)}` : "does not expire"}.
      </Notice>
    );
  }
  if (!allowed) {
    return (
      <Notice tone="bad" title={`Denied by ${limit}`}>
        {hopeless
          ? "Waiting will not help: the limit is below the request's cost."
          : `It would pass in ${duration(wait)}.`}
      </Notice>
    );
  }
  if (usedUp.length > 0) {
    return (
      <Notice tone="warn" title="Allowed, but other requests of this caller are not">
        It has used up{" "}
        {usedUp.map((name, i) => (
          <>
            {i > 0 && ", "}
            <a href={ruleUrl(name)}>{name}</a>
          </>
        ))}
        , which this request does not match. Give the path and the method of the request that was denied.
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
        ? "No limit stands in the way of the request that is described here."
        : "That is for a caller who has used nothing. Give an address or a good token to ask about a real one."}
    </Notice>
  );
}
