import { useState } from "preact/hooks";
import { api, data } from "../../api/client";
import type { Token } from "../../api/model";
import { useQuery } from "../../api/query";
import { tokens } from "../../api/resources";
import { useParam } from "../../location";
import { CustomerLink, Expiry, hasExpired, IdentityLink } from "../../parts/cells";
import { CustomerField } from "../../parts/CustomerField";
import { Editors, NewButton, useActions } from "../../ui/Editors";
import { SelectField, TextField, TimeField } from "../../ui/Field";
import { Search } from "../../ui/Filters";
import { Empty, NoMatch } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { SecretDialog } from "../../ui/SecretDialog";

export function Tokens() {
  return (
    <Page title="Tokens" about="Access tokens of publishers and customers. Only their hashes are kept.">
      <TokenList />
    </Page>
  );
}

/** Every token, or one customer's. */
export function TokenList({ customer }: { customer?: string }) {
  const q = useParam("q");
  const cursor = useParam("cursor");
  const list = useQuery(
    () => data(api.GET("/tokens", { params: { query: { customer, q, cursor, limit: pageSize } } })),
    [customer, q, cursor],
    { keepPrevious: true },
  );
  const actions = useActions<Token>("token", (token) => [token.id, token.id]);
  const [secret, setSecret] = useState<string>();
  return (
    <>
      <Card
        actions={
          <>
            <Search label="Search by holder or note" />
            <NewButton noun="token" />
          </>
        }
      >
        <PagedTable
          label="Tokens"
          query={list}
          rowKey={(token) => token.id}
          columns={[
            !customer && { title: "Holder", kind: "text", cell: holder },
            { title: "Note", kind: "text", cell: (token) => token.note },
            { title: "ID", minor: true, cell: (token) => <code>{token.id}</code> },
            {
              title: "Expires",
              minor: !customer && !list.data?.items.some(hasExpired),
              cell: (token) => <Expiry time={token.expires} />,
            },
            actions,
          ]}
          empty={
            q ? (
              <NoMatch />
            ) : (
              <Empty icon="tokens" title="No tokens yet">
                A caller who sends a token is known by it, from any address.
              </Empty>
            )
          }
        />
      </Card>
      <Editors
        resource={tokens}
        fields={(token) => <TokenFields token={token} customer={customer} />}
        body={(values) => ({
          publisher: values.text("publisher"),
          customer: values.text("customer"),
          note: values.text("note"),
          expires: values.time("expires"),
          sha256: values.text("sha256") || undefined,
        })}
        deleteWarning={(token) => (
          <>
            This token of <strong>{token.customer || `publisher ${token.publisher}`}</strong> stops working at
            once, and cannot be brought back.
          </>
        )}
        onCreated={(made) => setSecret(made.token)}
      />
      {secret && <SecretDialog noun="token" secret={secret} onClose={() => setSecret(undefined)} />}
    </>
  );
}

function holder({ customer, publisher }: Token) {
  return customer ? <CustomerLink id={customer} /> : <IdentityLink identity={`publisher:${publisher}`} />;
}

const holders = [
  ["publisher", "A publisher"],
  ["customer", "A customer"],
] as const;

function TokenFields({ token, customer }: { token?: Token; customer?: string }) {
  const ofCustomer = token?.customer ?? customer;
  const [kind, setKind] = useState(ofCustomer ? "customer" : "publisher");
  return (
    <>
      <SelectField
        name="holder"
        label="Held by"
        choices={holders}
        value={kind}
        onChange={setKind}
        autofocus
      />
      {kind === "customer" ? (
        <CustomerField required value={ofCustomer} />
      ) : (
        <TextField
          name="publisher"
          label="Publisher"
          code
          required
          value={token?.publisher}
          hint="The ID that your app knows them by."
        />
      )}
      <TextField name="note" label="Note" value={token?.note} />
      <TimeField
        name="expires"
        label="Expires (UTC)"
        value={token?.expires}
        hint="Leave it empty for never."
      />
      {!token && (
        <TextField
          name="sha256"
          label="SHA-256 of your own token"
          code
          hint="Only to register a token that your app issued. Leave it empty to have one made."
        />
      )}
    </>
  );
}
