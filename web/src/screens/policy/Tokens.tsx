import { useState } from "preact/hooks";
import { api, data } from "../../api/client";
import type { Token } from "../../api/model";
import { useQuery } from "../../api/query";
import { tokens } from "../../api/resources";
import { minute } from "../../format";
import { useParam } from "../../location";
import { CustomerLink, Expiry, hasExpired, IdentityLink, LastUsed } from "../../parts/cells";
import { Editors, NewButton, useActions } from "../../ui/Editors";
import { ActiveFilter, Search } from "../../ui/Filters";
import { Empty, NoMatch } from "../../ui/Loaded";
import { Badge } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { SecretDialog } from "../../ui/SecretDialog";
import { None, Subline } from "../../ui/Table";
import { readToken, TokenFields } from "./TokenFields";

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
  const tier = useParam("tier");
  const cursor = useParam("cursor");
  const list = useQuery(
    () => data(api.GET("/tokens", { params: { query: { customer, tier, q, cursor, limit: pageSize } } })),
    [customer, tier, q, cursor],
    { keepPrevious: true },
  );
  const actions = useActions(tokens, (token) => token.id);
  const [secret, setSecret] = useState<string>();
  return (
    <>
      <Card
        actions={
          <>
            <Search label="Search by holder or note" />
            <ActiveFilter param="tier" label="Tier" />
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
            { title: "Token", kind: "text", cell: description },
            {
              title: "Created (UTC)",
              minor: true,
              cell: (token) => (token.created ? minute(token.created) : <None>Unknown</None>),
            },
            {
              title: "Last used",
              cell: (token) => <LastUsed time={token.last_used} known={!!token.created} />,
            },
            { title: "Expires", minor: true, cell: (token) => <Expiry time={token.expires} /> },
            actions,
          ]}
          empty={
            (q ?? tier) ? (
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
        body={readToken}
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

function holder({ customer, publisher, tier }: Token) {
  if (customer) return <CustomerLink id={customer} />;
  return (
    <>
      <IdentityLink identity={`publisher:${publisher}`} />
      {tier && <Subline>Tier {tier}</Subline>}
    </>
  );
}

function description(token: Token) {
  return (
    <>
      {token.note} {hasExpired(token) && <Badge tone="warn">Expired</Badge>}
      <Subline>
        <code class={token.note && "minor"}>{token.id}</code>
      </Subline>
    </>
  );
}
