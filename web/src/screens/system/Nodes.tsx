import { api, data } from "../../api/client";
import { useQuery } from "../../api/query";
import { count, duration } from "../../format";
import { Ago } from "../../parts/cells";
import { Empty, Loaded } from "../../ui/Loaded";
import { Badge } from "../../ui/Notice";
import { Card, Page, Stat, Stats } from "../../ui/Page";
import { Denied, None, Table } from "../../ui/Table";

const health = {
  ok: { tone: "good", meaning: "" },
  behind: { tone: "warn", meaning: "Its policy is old, or its usage is waiting." },
  degraded: { tone: "bad", meaning: "It decides from its own counters." },
  wrong_clock: { tone: "bad", meaning: "Its usage is filed under the wrong time." },
  silent: { tone: "bad", meaning: "It has stopped reporting." },
} as const;

export function NodeList() {
  const query = useQuery(() => data(api.GET("/nodes")), [], { every: 2000 });
  return (
    <Page title="Nodes" about="The nodes that share limits and usage through Redis.">
      <Loaded query={query}>
        {({ redis, items }) => {
          if (!redis) {
            return (
              <Card>
                <Empty icon="nodes" title="This node runs alone">
                  Start it with --redis to share its limits with others.
                </Empty>
              </Card>
            );
          }
          const total = (field: "allowed" | "denied") => count(items.reduce((n, node) => n + node[field], 0));
          return (
            <>
              <Stats>
                <Stat
                  label="Redis"
                  value={redis.connected ? "Connected" : <span class="toned bad">Unreachable</span>}
                >
                  {redis.error || redis.address}
                </Stat>
                <Stat
                  label="Healthy nodes"
                  value={items.filter((n) => n.health === "ok").length}
                  unit={`of ${items.length}`}
                />
                <Stat label="Allowed" value={total("allowed")}>
                  by all nodes, since each started
                </Stat>
                <Stat label="Denied" value={total("denied")}>
                  by all nodes, since each started
                </Stat>
              </Stats>
              <Card>
                <Table
                  label="Nodes"
                  rows={items}
                  rowKey={(node) => node.id}
                  columns={[
                    { title: "Name", kind: "text", cell: (node) => <strong>{node.name}</strong> },
                    { title: "Role", cell: (node) => node.role },
                    {
                      title: "Health",
                      kind: "text",
                      cell: (node) => (
                        <>
                          <Badge tone={health[node.health].tone}>{node.health.replace("_", " ")}</Badge>{" "}
                          {health[node.health].meaning}
                        </>
                      ),
                    },
                    { title: "Last seen", minor: true, cell: (node) => <Ago time={node.last_seen} /> },
                    { title: "Clock", minor: true, cell: (node) => clock(node.clock_offset_seconds) },
                    { title: "Version", minor: true, kind: "text", cell: (node) => node.version },
                    { title: "Policy", kind: "number", minor: true, cell: (node) => node.policy_revision },
                    {
                      title: "Backlog",
                      kind: "number",
                      minor: true,
                      cell: (node) => count(node.backlog_batches),
                    },
                    { title: "Allowed", kind: "number", minor: true, cell: (node) => count(node.allowed) },
                    {
                      title: "Denied",
                      kind: "number",
                      minor: true,
                      cell: (node) => <Denied n={node.denied} />,
                    },
                  ]}
                  empty={null}
                />
              </Card>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function clock(offset: number) {
  if (offset === 0) return <None>Agrees</None>;
  return `${duration(Math.abs(offset), 2)} ${offset > 0 ? "ahead" : "behind"}`;
}
