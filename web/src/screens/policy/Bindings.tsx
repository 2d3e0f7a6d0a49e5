import { api, data } from "../../api/client";
import { useQuery } from "../../api/query";
import { bindings } from "../../api/resources";
import { useParam } from "../../location";
import { CustomerLink } from "../../parts/cells";
import { CustomerField } from "../../parts/CustomerField";
import { ImportButton } from "../../parts/ImportDialog";
import { Editors, NewButton, useActions } from "../../ui/Editors";
import { ForceField, TextField } from "../../ui/Field";
import { Search } from "../../ui/Filters";
import { Empty, NoMatch } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { BindingImport } from "../AddressImports";

export function Bindings() {
  return (
    <Page title="Bindings" about="The address ranges by which customers are known. The longest prefix wins.">
      <BindingList />
    </Page>
  );
}

/** Every binding, or one customer's. */
export function BindingList({ customer }: { customer?: string }) {
  const q = useParam("q");
  const cursor = useParam("cursor");
  const list = useQuery(
    () => data(api.GET("/bindings", { params: { query: { customer, q, cursor, limit: pageSize } } })),
    [customer, q, cursor],
    { keepPrevious: true },
  );
  const actions = useActions(bindings, (binding) => binding.cidr);
  return (
    <>
      <Card
        actions={
          <>
            <Search label="Address, customer or note" />
            <ImportButton name="bindings">Import</ImportButton>
            <NewButton noun="binding" />
          </>
        }
      >
        <PagedTable
          label="Bindings"
          query={list}
          rowKey={(binding) => binding.id}
          columns={[
            { title: "Range", kind: "text", cell: (binding) => <code>{binding.cidr}</code> },
            !customer && {
              title: "Customer",
              kind: "text",
              cell: (binding) => <CustomerLink id={binding.customer} />,
            },
            { title: "Note", kind: "text", minor: !customer, cell: (binding) => binding.note },
            actions,
          ]}
          empty={
            q ? (
              <NoMatch />
            ) : (
              <Empty icon="bindings" title="No bindings yet">
                Requests from a bound range count as its customer's. Add one, or import the list that the
                customer sent.
              </Empty>
            )
          }
        />
      </Card>
      <Editors
        resource={bindings}
        fields={(binding) => (
          <>
            <TextField
              name="cidr"
              label="Range"
              code
              required
              autofocus
              value={binding?.cidr}
              hint="A prefix such as 192.0.2.0/24 or 2001:db8::/32, or one address."
            />
            <ForceField />
            <CustomerField required value={binding?.customer ?? customer} />
            <TextField name="note" label="Note" value={binding?.note} />
          </>
        )}
        body={(values) => ({
          cidr: values.text("cidr"),
          customer: values.text("customer"),
          note: values.text("note"),
        })}
        deleteWarning={(binding) => (
          <>
            Requests from <strong>{binding.cidr}</strong> will no longer count as those of {binding.customer}.
          </>
        )}
      />
      <BindingImport customer={customer} />
    </>
  );
}
