import { useQuery } from "../api/query";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { Loaded } from "../ui/Loaded";
import { Badge, Notice } from "../ui/Notice";
import { Allowance, Limits } from "./Allowance";
import { useBearer } from "./bearer";
import { readMe, type Me } from "./client";
import { History } from "./History";
import { limitsApply, Notices, Summary } from "./Summary";
import { TokenForm } from "./TokenForm";

export function Portal() {
  const [bearer, setBearer] = useBearer();
  const me = useQuery(() => readMe(bearer), [bearer], { every: 10_000 });
  const refusal = me.error?.status === 401 ? me.error : undefined;
  return (
    <>
      <header>
        <div>
          <strong class="row">
            <Icon name="overview" /> Your API usage
          </strong>
          {bearer && (
            <Button icon="signOut" onClick={() => setBearer("")}>
              Sign out
            </Button>
          )}
        </div>
      </header>
      <main class={me.data?.state ? "stack" : "stack narrow"}>
        {refusal ? (
          <>
            <h1>Nothing to show</h1>
            <Notice tone="bad" title="You are not signed in">
              Ask for a new link if you need one: {refusal.message}.
            </Notice>
          </>
        ) : (
          <Loaded query={me}>{(me) => <Caller me={me} bearer={bearer} />}</Loaded>
        )}
        {(refusal ?? (!bearer && me.data)) && <TokenForm onToken={setBearer} />}
        <p class="muted footnote">All times are UTC. Reading this page uses none of your allowance.</p>
      </main>
    </>
  );
}

function Caller({ me, bearer }: { me: Me; bearer: string }) {
  const isCustomer = me.state !== "";
  return (
    <>
      <div class="title">
        <div>
          <div class="row">
            <h1>{me.name || "Your allowance"}</h1>
            {limitsApply(me) && <Badge tone="info">Limits apply</Badge>}
            {me.state === "EVALUATION" && <Badge>In evaluation</Badge>}
            {!isCustomer && me.plan && <Badge tone="info">{me.plan.name}</Badge>}
          </div>
          <p class="muted">
            Counted as <code>{me.identity}</code>
          </p>
        </div>
        {me.action_url && (
          <a class="button primary" href={me.action_url} target="_blank" rel="noreferrer">
            Get more
          </a>
        )}
      </div>
      <Notices me={me} />
      {isCustomer ? <Summary me={me} /> : <Allowance me={me} />}
      <Limits me={me} />
      {me.has_history && <History me={me} bearer={bearer} />}
    </>
  );
}
