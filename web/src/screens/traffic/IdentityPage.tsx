import { useMemo } from "preact/hooks";
import { useCanWrite } from "../../account";
import { api, data, everyPage } from "../../api/client";
import type { HourlyCount } from "../../api/model";
import { useQuery } from "../../api/query";
import { count, dayMs, hourMs, iso } from "../../format";
import { here, useParam } from "../../location";
import { customerUrl } from "../../parts/cells";
import { LimitTable } from "../../usage/LimitTable";
import { Button } from "../../ui/Button";
import { Chart, type Series } from "../../ui/Chart";
import { Confirm } from "../../ui/Confirm";
import { closeDialog } from "../../ui/Editors";
import { Segments } from "../../ui/Filters";
import { Empty, Loaded } from "../../ui/Loaded";
import { Card, Page } from "../../ui/Page";
import { fillPeriods } from "../../usage/periods";
import { BlockDialog, Blocks } from "./Block";
import { BreachList } from "./Breaches";

export function IdentityPage({ identity }: { identity: string }) {
  const counters = useQuery(
    () => data(api.GET("/counters", { params: { query: { identity } } })),
    [identity],
    {
      every: 2000,
    },
  );
  const canWrite = useCanWrite();
  const action = useParam("action");
  const close = () => closeDialog("action");
  const malformed = counters.error?.status === 422;
  const customer = /^customer:(.*)/.exec(identity)?.[1];
  return (
    <Page
      title={identity}
      parent={{ title: "Identities", href: "/identities" }}
      actions={
        counters.data && (
          <>
            {customer && <Button href={customerUrl(customer)}>Customer page</Button>}
            {canWrite && (
              <>
                <Button icon="reset" href={here({ action: "reset" })}>
                  Reset limits
                </Button>
                <Button icon="block" href={here({ action: "block" })}>
                  Block
                </Button>
              </>
            )}
          </>
        )
      }
    >
      <Blocks identity={identity} />
      <Card title="Live limits">
        <Loaded query={counters}>{({ items }) => <LimitTable standings={items} />}</Loaded>
      </Card>
      {!malformed && (
        <>
          <History identity={identity} />
          <Card title="Breaches">
            <BreachList identity={identity} />
          </Card>
        </>
      )}
      {canWrite && action === "block" && <BlockDialog identity={identity} onClose={close} />}
      {canWrite && action === "reset" && (
        <Confirm
          title="Reset its limits?"
          verb="Reset"
          done="Limits reset"
          action={() => api.DELETE("/counters", { params: { query: { identity } } })}
          onClose={close}
        >
          <p>
            <strong>{identity}</strong> gets its whole allowance back at once. Its history stays, and so does
            any block.
          </p>
        </Confirm>
      )}
    </Page>
  );
}

const spans = [
  ["2", "2 days"],
  ["7", "7 days"],
  ["90", "90 days"],
] as const;

function History({ identity }: { identity: string }) {
  const asked = useParam("days");
  const days = Number(spans.find(([value]) => value === asked)?.[0] ?? spans[0][0]);
  const start = Date.now() - (Date.now() % hourMs) + hourMs - days * dayMs;
  const query = useQuery(
    () =>
      everyPage((page) =>
        api.GET("/identities", { params: { query: { ...page, identity, from: iso(start) } } }),
      ),
    [identity, start],
    { every: 10_000 },
  );
  const total = (field: "requests" | "denied") =>
    count(query.data?.reduce((n, hour) => n + hour[field], 0) ?? 0);
  return (
    <Card
      padded
      title="Requests an hour"
      about={query.data && `${total("requests")} in all, ${total("denied")} of them denied`}
      actions={<Segments param="days" label="Period" choices={spans} />}
    >
      <Loaded query={query}>
        {(hours) =>
          hours.length === 0 ? (
            <Empty icon="overview" title="No requests in this period" />
          ) : (
            <Hours hours={hours} start={start} days={days} />
          )
        }
      </Loaded>
    </Card>
  );
}

function Hours({ hours, start, days }: { hours: HourlyCount[]; start: number; days: number }) {
  const chart = useMemo(() => {
    const { times, each } = fillPeriods(hours, (row) => row.hour, start / 1000, days * 24, 3600);
    const series: Series[] = [
      {
        label: "Served",
        colour: "blue",
        shape: "area",
        stacked: true,
        values: each((h) => h.requests - h.denied),
      },
      { label: "Denied", colour: "red", shape: "area", stacked: true, values: each((h) => h.denied) },
    ];
    return { times, series };
  }, [hours, start, days]);
  return <Chart {...chart} stepped label="Served and denied requests in each hour" />;
}
