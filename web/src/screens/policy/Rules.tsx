import { api, data } from "../../api/client";
import type { Rule } from "../../api/model";
import { useQuery } from "../../api/query";
import { count, duration } from "../../format";
import { useParam } from "../../location";
import { Expiry, hasExpired } from "../../parts/cells";
import { NewButton, useActions } from "../../ui/Editors";
import { Search } from "../../ui/Filters";
import { Empty, NoMatch } from "../../ui/Loaded";
import { Badge } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { PagedTable, pageSize } from "../../ui/PagedTable";
import { None } from "../../ui/Table";
import { RuleEditors } from "./RuleEditors";

export function Rules() {
  const q = useParam("q");
  const cursor = useParam("cursor");
  const list = useQuery(
    () => data(api.GET("/rules", { params: { query: { q, cursor, limit: pageSize } } })),
    [q, cursor],
    { keepPrevious: true },
  );
  const actions = useActions<Rule>("rule", (rule) => [rule.id, rule.id]);
  return (
    <Page
      title="Rules"
      about="Exceptions for paths, ranges and callers. The first rule that matches a request applies."
      actions={<NewButton noun="rule" />}
    >
      <Card actions={<Search label="Search rules" />}>
        <PagedTable
          label="Rules"
          query={list}
          rowKey={(rule) => rule.id}
          columns={[
            { title: "Order", cell: (rule) => rule.position },
            { title: "ID", kind: "text", cell: (rule) => <strong>{rule.id}</strong> },
            { title: "Matches", kind: "text", minor: true, cell: conditions },
            { title: "Effect", kind: "text", cell: effects },
            {
              title: "Expires",
              minor: !list.data?.items.some(hasExpired),
              cell: (rule) => <Expiry time={rule.expires} />,
            },
            actions,
          ]}
          empty={
            q ? (
              <NoMatch />
            ) : (
              <Empty icon="rules" title="No rules yet">
                A rule can exempt a health check, give /login a limit of its own, make a path cost more, or
                block a caller for a while.
              </Empty>
            )
          }
        />
      </Card>
      <RuleEditors />
    </Page>
  );
}

const mostListed = 3;

function abridged(entries: string[] | null): string {
  const list = entries ?? [];
  const more = list.length > mostListed ? ` and ${count(list.length - mostListed)} more` : "";
  return list.slice(0, mostListed).join(", ") + more;
}

function conditions({ methods, host, path, cidrs, identities }: Rule) {
  const lines = [
    `${methods?.join(",") ?? ""} ${host}${path}`.trim(),
    abridged(cidrs),
    abridged(identities),
  ].filter(Boolean);
  if (lines.length === 0) return <None>Every request</None>;
  return lines.map((line) => (
    <div key={line} class="code">
      {line}
    </div>
  ));
}

function effects({ exempt, cost, limit, shadow }: Rule) {
  return (
    <div class="row">
      {exempt && <Badge tone="good">Exempt</Badge>}
      {cost !== null && <Badge>Costs {count(cost)}</Badge>}
      {limit?.count === 0 && <Badge tone="bad">Block</Badge>}
      {limit && limit.count > 0 && (
        <Badge tone="info">
          {count(limit.count)} in {duration(limit.seconds)}
        </Badge>
      )}
      {shadow && <Badge tone="warn">Shadow</Badge>}
    </div>
  );
}
