import type { Tier } from "../../api/model";
import { tiers } from "../../api/resources";
import { count, rate } from "../../format";
import { href } from "../../location";
import { useTiers } from "../../parts/tiers";
import { Editors, NewButton, useActions } from "../../ui/Editors";
import { NumberField, TextField } from "../../ui/Field";
import { Empty, Loaded } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { Table } from "../../ui/Table";

export function Tiers() {
  const list = useTiers();
  const actions = useActions<Tier>("tier", (tier) => [tier.id, tier.name]);
  return (
    <Page title="Tiers" about="The plans that customers pay for." actions={<NewButton noun="tier" />}>
      <Card>
        <Loaded query={list}>
          {(rows) => (
            <Table
              label="Tiers"
              rows={rows}
              rowKey={(tier) => tier.id}
              columns={[
                { title: "Name", kind: "text", cell: (tier) => <strong>{tier.name}</strong> },
                { title: "ID", minor: true, cell: (tier) => <code>{tier.id}</code> },
                { title: "Rate (rps)", kind: "number", cell: (tier) => rate(tier.rps) },
                {
                  title: "Burst",
                  kind: "number",
                  cell: (tier) => count(tier.burst),
                },
                {
                  title: "Used by",
                  kind: "number",
                  minor: true,
                  cell: (tier) => <a href={href("/customers", { tier: tier.id })}>Customers</a>,
                },
                actions,
              ]}
              empty={
                <Empty icon="tiers" title="No tiers yet">
                  A tier is a rate and a burst. A customer needs one before it can be switched to ENFORCEMENT.
                </Empty>
              }
            />
          )}
        </Loaded>
      </Card>
      <Editors
        resource={tiers}
        fields={(tier) => <TierFields tier={tier} />}
        body={(values, tier) => ({
          id: tier ? undefined : values.text("id"),
          name: values.text("name"),
          rps: values.required("rps"),
          burst: values.number("burst"),
        })}
        deleteWarning={(tier) => (
          <>
            <strong>{tier.name}</strong> can be deleted only while no customer is on it.
          </>
        )}
      />
    </Page>
  );
}

function TierFields({ tier }: { tier?: Tier }) {
  return (
    <>
      <TextField name="name" label="Name" value={tier?.name} required autofocus />
      {!tier && (
        <TextField name="id" label="ID" code placeholder="made from the name" hint="It never changes." />
      )}
      <div class="fields">
        <NumberField
          name="rps"
          label="Rate"
          value={tier?.rps}
          fractional
          required
          hint="Requests a second."
        />
        <NumberField
          name="burst"
          label="Burst"
          value={tier?.burst_derived ? null : tier?.burst}
          placeholder="5 × rate"
          hint="Requests that may come at once."
        />
      </div>
    </>
  );
}
