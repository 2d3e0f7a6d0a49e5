import { useCanWrite } from "../../account";
import { api, everyPage } from "../../api/client";
import { useQuery } from "../../api/query";
import { rules } from "../../api/resources";
import { iso, minute, relative } from "../../format";
import { here } from "../../location";
import { hasExpired } from "../../parts/cells";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { SelectField } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import type { Values } from "../../ui/values";
import { RuleEditors } from "../policy/RuleEditors";

const longestSearch = 200;

const lengths = [
  ["600", "10 minutes"],
  ["3600", "1 hour"],
  ["86400", "1 day"],
  ["604800", "1 week"],
  ["2592000", "30 days"],
] as const;

/** A block is a rule that admits nothing, put first so that no other rule lets the caller through. */
export function BlockDialog({ identity, onClose }: { identity: string; onClose: () => void }) {
  const block = (values: Values) =>
    rules.create({
      position: 1,
      identities: [identity],
      limit: { count: 0, seconds: 3600 },
      expires: iso(Date.now() + values.required("seconds") * 1000),
    });
  return (
    <Dialog title="Block this caller?" onClose={onClose}>
      <Form
        danger
        verb="Block"
        done="Blocked"
        onSubmit={(values) => block(values).then(onClose)}
        onCancel={onClose}
      >
        <p>
          Every request of <strong>{identity}</strong> is denied until the block expires. It shows as a rule,
          and deleting that lifts it early.
        </p>
        <SelectField name="seconds" label="For" choices={lengths} value="86400" autofocus />
      </Form>
    </Dialog>
  );
}

/** The rules in force that name an identity and block it. */
export function Blocks({ identity }: { identity: string }) {
  const query = useQuery(
    () =>
      everyPage((page) =>
        api.GET("/rules", { params: { query: { ...page, q: identity.slice(0, longestSearch) } } }),
      ),
    [identity],
  );
  const canWrite = useCanWrite();
  return (
    <Loaded query={query}>
      {(found) => (
        <>
          {found
            .filter((rule) => rule.identities?.includes(identity) && rule.limit?.count === 0 && !rule.shadow)
            .filter((rule) => !hasExpired(rule))
            .map(({ id, expires }) => (
              <Notice
                key={id}
                tone="warn"
                title={`Blocked by the rule ${id}`}
                action={canWrite && <Button href={here({ "delete-rule": id })}>Lift the block</Button>}
              >
                {expires
                  ? `It expires ${relative(expires)}, at ${minute(expires)} UTC.`
                  : "It does not expire."}
              </Notice>
            ))}
          <RuleEditors />
        </>
      )}
    </Loaded>
  );
}
