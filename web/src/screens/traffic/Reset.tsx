import { useRef } from "preact/hooks";
import { api } from "../../api/client";
import type { Callers, LimitStatus } from "../../api/model";
import { Problem } from "../../api/problem";
import { plural } from "../../format";
import { useParam } from "../../location";
import { ChecksField } from "../../ui/ChecksField";
import { Confirm } from "../../ui/Confirm";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import type { Values } from "../../ui/values";
import { blockEnd, useBlock, type Caller } from "./Block";
import { SharedCounts } from "./SharedCounts";

interface Props {
  caller: Caller;
  limits: LimitStatus[];
  /** Who calls from the address that was looked up. Those who were denied can be reset together. */
  callers?: Callers;
  onClose: () => void;
}

/** Resets the limit that the URL names, or else all of a caller's. */
export function ResetDialog({ caller, limits, callers, onClose }: Props) {
  const { identity, ip } = caller;
  const limit = useParam("limit_to_reset");
  // The list behind goes on refreshing, and the dialog must reset only whom it showed.
  const denied = useRef(
    callers?.items.filter((one) => one.denials > 0 && one.identity !== identity) ?? [],
  ).current;
  const others = limit ? [] : denied;

  async function resetChosen(values: Values) {
    const chosen = others.length > 0 ? values.all("callers") : [identity];
    if (chosen.length === 0) throw Problem.at("callers", "Choose at least one.");
    await Promise.all(
      chosen.map((one) =>
        api.DELETE("/counters", { params: { query: { identity: one, ip, limit_name: limit } } }),
      ),
    );
  }

  return (
    <Confirm
      title={limit ? `Reset ${limit}?` : "Reset its limits?"}
      verb="Reset"
      done={limit ? "Limit reset" : "Limits reset"}
      action={resetChosen}
      onClose={onClose}
    >
      {others.length > 0 ? (
        <ChecksField
          name="callers"
          label="These callers get their own allowance back"
          stacked
          choices={[
            [identity, identity],
            ...others.map(
              (one) => [one.identity, `${one.identity} (${plural(one.denials, "denial")})`] as const,
            ),
          ]}
          value={[identity, ...others.map((one) => one.identity).filter((one) => /^(ip|session):/.test(one))]}
        />
      ) : (
        <p>
          <strong>{identity}</strong> gets{" "}
          {limit
            ? "all of this limit back. Its other limits stay as they are"
            : "its own allowance back at once"}
          . Its history stays.
        </p>
      )}
      {!limit && limits.some(({ kind, used }) => kind === "quota" && used > 0) && (
        <Notice tone="warn" title="This refills its quotas too">
          To clear only a rate, use the button beside that limit.
        </Notice>
      )}
      <StillBlocked caller={caller} />
      {!limit && <SharedCounts identity={identity} address={ip} />}
    </Confirm>
  );
}

function StillBlocked({ caller }: { caller: Caller }) {
  return (
    <Loaded query={useBlock(caller)}>
      {({ block }) =>
        block && (
          <Notice tone="warn" title="A reset will not let it in">
            It is blocked by the rule {block.rule}. {blockEnd(block)} Lift the block instead.
          </Notice>
        )
      }
    </Loaded>
  );
}
