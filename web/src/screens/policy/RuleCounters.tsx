import { useState } from "preact/hooks";
import { useCanWrite } from "../../account";
import { api, data } from "../../api/client";
import { useQuery } from "../../api/query";
import { readVersion, rules } from "../../api/resources";
import { useParam } from "../../location";
import { Dialog } from "../../ui/Dialog";
import { closeDialog } from "../../ui/Editors";
import { TextField } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Card } from "../../ui/Page";
import { LimitTable } from "../../usage/LimitTable";

/** The dialog at ?counters=RULE, which shows and resets what one value has used of the rule's limit. */
export function RuleCounters() {
  const rule = useParam("counters");
  if (!rule) return null;
  return (
    <Dialog panel title={`Counters of ${rule}`} onClose={() => closeDialog("counters")}>
      <div class="form-body inline-forms">
        <ValueForm rule={rule} />
      </div>
    </Dialog>
  );
}

function ValueForm({ rule }: { rule: string }) {
  const query = useQuery(() => readVersion(rules, rule), [rule]);
  // A value may be personal, so it stays out of the app's URL.
  const [asked, setAsked] = useState<string[]>();
  return (
    <Loaded query={query}>
      {({ object: { limit } }) => {
        const parts = limit?.per?.length ? limit.per : ["caller"];
        if (parts.includes("all")) return <Counter rule={rule} />;
        return (
          <>
            <Form
              verb="Show"
              onInput={() => setAsked(undefined)}
              onSubmit={(values) => Promise.resolve(values.all("value")).then(setAsked)}
            >
              <p class="muted">
                Only the hashes of values are kept, so they cannot be listed. Give one as the request does.
              </p>
              {parts.map((part, i) => (
                <TextField
                  key={part}
                  name="value"
                  label={part}
                  code
                  required
                  autofocus={i === 0}
                  placeholder={examples[part]}
                />
              ))}
            </Form>
            {asked && <Counter rule={rule} value={asked} />}
          </>
        );
      }}
    </Loaded>
  );
}

const examples: Record<string, string> = { caller: "publisher:12345", ip: "203.0.113.7" };

function Counter({ rule, value }: { rule: string; value?: string[] }) {
  const query = useQuery(
    () => data(api.GET("/counters", { params: { query: { rule, value } } })),
    [rule, value],
    { every: 2000 },
  );
  const canWrite = useCanWrite();
  return (
    <Loaded query={query}>
      {({ items }) => (
        <Form
          verb={canWrite ? "Reset" : undefined}
          danger
          done="Limit reset"
          onSubmit={() => api.DELETE("/counters", { params: { query: { rule, value } } })}
        >
          <Card>
            <LimitTable limits={items} />
          </Card>
        </Form>
      )}
    </Loaded>
  );
}
