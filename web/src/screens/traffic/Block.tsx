import { useCanWrite } from "../../account";
import { api, data } from "../../api/client";
import type { Block } from "../../api/model";
import { useQuery } from "../../api/query";
import { duration, minute } from "../../format";
import { here, useParam } from "../../location";
import { ruleUrl } from "../../parts/cells";
import { Button } from "../../ui/Button";
import { Confirm } from "../../ui/Confirm";
import { closeDialog } from "../../ui/Editors";
import { SelectField } from "../../ui/Field";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import type { Values } from "../../ui/values";

const lengths = [
  ["600", "10 minutes"],
  ["3600", "1 hour"],
  ["86400", "1 day"],
  ["604800", "1 week"],
  ["2592000", "30 days"],
] as const;

export interface Caller {
  identity: string;
  /** Where it calls from, if that is known. Rules can name an address, and a session shares its site's ceiling. */
  ip?: string;
}

/** Asks the engine which block a check by this caller would meet now. */
export function useBlock({ identity, ip }: Caller) {
  return useQuery(() => data(api.GET("/blocks", { params: { query: { identity, ip } } })), [identity, ip], {
    every: 2000,
  });
}

/** Says when a block ends, by the server's clock. */
export function blockEnd({ expires, retry_after: left }: Block): string {
  return expires ? `It expires in ${duration(left, 2)}, at ${minute(expires)} UTC.` : "It does not expire.";
}

export function BlockDialog({
  identity,
  site,
  onClose,
}: {
  identity: string;
  site: boolean;
  onClose: () => void;
}) {
  const block = (values: Values) =>
    api.POST("/blocks", { body: { identity, seconds: values.required("seconds") } });
  return (
    <Confirm danger title="Block this caller?" verb="Block" done="Blocked" action={block} onClose={onClose}>
      <p>
        Every request of <strong>{identity}</strong> is denied until the block expires or is lifted. It shows
        as a rule.
      </p>
      {site && <Notice tone="warn">This is a whole site, so everyone who calls from it is denied.</Notice>}
      {identity.startsWith("customer:") && (
        <Notice tone="warn">This is a whole customer, with all its ranges and tokens.</Notice>
      )}
      <SelectField name="seconds" label="For" choices={lengths} value="86400" autofocus />
    </Confirm>
  );
}

export function BlockBanner({ caller }: { caller: Caller }) {
  const query = useBlock(caller);
  const canWrite = useCanWrite();
  const lifting = useParam("action") === "lift";
  return (
    <Loaded query={query}>
      {({ identity, block }) =>
        block && (
          <>
            <Notice
              tone="warn"
              title={`Blocked by the rule ${block.rule}`}
              action={
                canWrite && block.removable ? (
                  <Button href={here({ action: "lift" })}>Lift the block</Button>
                ) : (
                  <Button href={ruleUrl(block.rule)}>See the rule</Button>
                )
              }
            >
              {blockEnd(block)}
              {!block.removable &&
                " It cannot be lifted for this caller alone: the rule is wider, or is in the policy file."}
            </Notice>
            {canWrite && lifting && (
              <Confirm
                title="Lift the block?"
                verb="Lift"
                done="Block lifted"
                action={() => api.DELETE("/blocks", { params: { query: caller } })}
                onClose={() => closeDialog("action")}
              >
                <p>
                  <strong>{identity}</strong> is taken out of this block. Anyone else whom the rule names
                  stays blocked.
                </p>
              </Confirm>
            )}
          </>
        )
      }
    </Loaded>
  );
}
