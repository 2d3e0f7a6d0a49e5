import { api, data } from "../../api/client";
import type { Tier } from "../../api/model";
import { useQuery } from "../../api/query";
import { tiers } from "../../api/resources";
import { money, plural } from "../../format";
import { href } from "../../location";
import { useTiers } from "../../parts/tiers";
import { Editors, NewButton, useActions } from "../../ui/Editors";
import { Empty, Loaded } from "../../ui/Loaded";
import { Badge } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { None, Subline, Table } from "../../ui/Table";
import { describeLimit } from "../../usage/limits";
import { readTier, TierFields } from "./TierFields";

export function Tiers() {
  const list = useTiers();
  const currency = useQuery(() => data(api.GET("/settings")), []).data?.currency ?? "";
  const actions = useActions(tiers, (tier) => tier.name);
  return (
    <Page
      title="Tiers"
      about="The plans that customers and publishers are on."
      actions={<NewButton noun="tier" />}
    >
      <Card>
        <Loaded query={list}>
          {(rows) => (
            <Table
              label="Tiers"
              rows={rows}
              rowKey={(tier) => tier.id}
              columns={[
                { title: "Name", kind: "text", cell: name },
                { title: "Limits", kind: "text", cell: limits },
                rows.some((tier) => tier.price) && {
                  title: "Price a month",
                  kind: "number",
                  minor: true,
                  cell: (tier) => (tier.price ? money(tier.price, currency) : <None />),
                },
                { title: "Used by", kind: "number", minor: true, cell: (tier) => <Users tier={tier} /> },
                actions,
              ]}
              empty={
                <Empty icon="tiers" title="No tiers yet">
                  A tier is a plan: a rate, a quota, or several limits. A customer needs one before it can be
                  switched to ENFORCEMENT.
                </Empty>
              }
            />
          )}
        </Loaded>
      </Card>
      <Editors
        resource={tiers}
        fields={(tier) => <TierFields tier={tier} currency={currency} />}
        body={readTier}
        inUse={inUse}
        deleteWarning={(tier) =>
          inUse(tier) ? (
            <>
              <strong>{tier.name}</strong> cannot be deleted while it is used by <Users tier={tier} />. Move
              them to another tier first.
            </>
          ) : (
            <>
              No customer or token is on <strong>{tier.name}</strong>. Finished months keep its name, rate and
              price.
            </>
          )
        }
      />
    </Page>
  );
}

const inUse = (tier: Tier) => tier.customers + tier.tokens > 0;

function name(tier: Tier) {
  return (
    <>
      <strong>{tier.name}</strong>{" "}
      {tier.rps !== null && tier.burst === 0 && <Badge tone="bad">Admits nothing</Badge>}
      <Subline>
        <code>{tier.id}</code>
      </Subline>
    </>
  );
}

function limits({ rps, burst, limits: named }: Tier) {
  return (
    <>
      {rps !== null && <div>{describeLimit({ rps, burst: burst ?? undefined })}</div>}
      {Object.entries(named).map(([name, limit]) => (
        <div key={name}>{describeLimit(limit)}</div>
      ))}
    </>
  );
}

function Users({ tier }: { tier: Tier }) {
  if (!inUse(tier)) return <None>Nobody</None>;
  return (
    <>
      {tier.customers > 0 && (
        <a href={href("/customers", { tier: tier.id })}>{plural(tier.customers, "customer")}</a>
      )}
      {tier.customers > 0 && tier.tokens > 0 && " and "}
      {tier.tokens > 0 && <a href={href("/tokens", { tier: tier.id })}>{plural(tier.tokens, "token")}</a>}
    </>
  );
}
