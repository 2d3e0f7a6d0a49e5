import { useState } from "preact/hooks";
import { useCanWrite } from "../../account";
import { api, data } from "../../api/client";
import type { Customer, Network } from "../../api/model";
import { useQuery } from "../../api/query";
import { bindings, customers } from "../../api/resources";
import { serverNow } from "../../clock";
import { count, dayMs, iso } from "../../format";
import { here, navigate, useParam } from "../../location";
import { countColumns } from "../../parts/activity";
import { CustomerLink, customerUrl } from "../../parts/cells";
import { Dialog } from "../../ui/Dialog";
import { closeDialog } from "../../ui/Editors";
import { ForceField, TextField } from "../../ui/Field";
import { Segments } from "../../ui/Filters";
import { Form } from "../../ui/Form";
import { Empty } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { Subline } from "../../ui/Table";
import type { Values } from "../../ui/values";

const spans = [
  ["1", "24 hours"],
  ["7", "7 days"],
] as const;

export function Networks() {
  const days = useParam("days") === "7" ? 7 : 1;
  const cursor = useParam("cursor");
  const adopting = useParam("make-customer");
  const canWrite = useCanWrite();
  const list = useQuery(
    () =>
      data(
        api.GET("/networks", {
          params: {
            query: { from: days > 1 ? iso(serverNow() - days * dayMs) : undefined, cursor, limit: pageSize },
          },
        }),
      ),
    [days, cursor],
  );
  const name = ({ network, customer }: Network) => (
    <>
      <code>{network}</code>
      {customer ? (
        <Subline>
          Now bound to <CustomerLink id={customer} />
        </Subline>
      ) : (
        canWrite && (
          <Subline>
            <a href={here({ "make-customer": network })}>Make this a customer</a>
          </Subline>
        )
      )}
    </>
  );
  return (
    <Page
      title="Networks"
      about="Anonymous traffic by /24 and /48. A busy network is often a company that should be a customer."
    >
      <Card title="The busiest first" actions={<Segments param="days" label="Period" choices={spans} />}>
        <PagedTable
          label="Networks"
          query={list}
          rowKey={(row) => row.network}
          columns={[
            { title: "Network", kind: "text", cell: name },
            { title: "Addresses", kind: "number", minor: true, cell: (row) => count(row.addresses) },
            ...countColumns,
          ]}
          empty={<Empty icon="networks" title="No anonymous traffic in this period" />}
        />
      </Card>
      {canWrite && adopting && <NewCustomer network={adopting} />}
    </Page>
  );
}

function NewCustomer({ network }: { network: string }) {
  // If the range is refused, the customer exists already, and a second try must not make another.
  const [made, setMade] = useState<Customer>();
  const close = () => closeDialog("make-customer");
  async function create(values: Values) {
    const customer = made ?? (await customers.create({ name: values.text("name") }));
    setMade(customer);
    await bindings.create({ cidr: values.text("cidr"), customer: customer.id }, values.has("force"));
    navigate(customerUrl(customer.id));
  }
  return (
    <Dialog title="Make this a customer" onClose={close}>
      <Form guarded verb="Create" done="Customer created" onSubmit={create} onCancel={close}>
        <p>Its traffic is then measured in EVALUATION, and no longer limited as anonymous.</p>
        {made ? (
          <Notice tone="info">
            <CustomerLink id={made.id} name={made.name} /> has been created, and has no range yet.
          </Notice>
        ) : (
          <TextField name="name" label="Name" required autofocus />
        )}
        <TextField
          name="cidr"
          label="Range"
          code
          required
          value={network}
          hint="Check that the company holds all of it."
        />
        <ForceField />
      </Form>
    </Dialog>
  );
}
