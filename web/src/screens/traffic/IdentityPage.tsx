import { useCanWrite } from "../../account";
import { api, data } from "../../api/client";
import type { Callers, LimitStatus } from "../../api/model";
import { useQuery } from "../../api/query";
import { here, href, useParam } from "../../location";
import { customerUrl, IdentityLink } from "../../parts/cells";
import { Button } from "../../ui/Button";
import { closeDialog } from "../../ui/Editors";
import { Loaded } from "../../ui/Loaded";
import { Badge, Notice } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { LimitTable } from "../../usage/LimitTable";
import { BlockBanner, BlockDialog } from "./Block";
import { BreachList } from "./Breaches";
import { CallersCard } from "./CallersCard";
import { HourlyHistory } from "./HourlyHistory";
import { ResetDialog } from "./Reset";
import { SharedCounts } from "./SharedCounts";

const parent = { title: "Identities", href: "/identities" };

/** Leads from an address to the caller that it counts as, and to the others who were seen there. */
export function AddressPage({ address }: { address: string }) {
  const query = useQuery(() => data(api.GET("/callers", { params: { query: { address } } })), [address], {
    every: 5000,
  });
  if (query.data)
    return <IdentityPage key={query.data.identity} identity={query.data.identity} callers={query.data} />;
  return (
    <Page title={address} parent={parent}>
      <Loaded query={query}>{() => null}</Loaded>
    </Page>
  );
}

interface Props {
  identity: string;
  /** Who calls from the address that was looked up. */
  callers?: Callers;
}

export function IdentityPage({ identity, callers }: Props) {
  const address = callers?.address;
  const counters = useQuery(
    () => data(api.GET("/counters", { params: { query: { identity, ip: address, limit: 1000 } } })),
    [identity, address],
    { every: 2000 },
  );
  const canWrite = useCanWrite();
  const action = useParam("action");
  const close = () => closeDialog("action", "limit_to_reset");
  const malformed = counters.error?.status === 422 && !identity.startsWith("descriptor:");
  const customer = /^customer:(.*)/.exec(identity)?.[1];
  const resetOne = ({ limit_name: name, used }: LimitStatus) =>
    used > 0 && (
      <Button icon="reset" label={`Reset ${name}`} href={here({ action: "reset", limit_to_reset: name })} />
    );
  return (
    <Page
      title={identity}
      parent={parent}
      badges={counters.data?.site && <Badge>Whole site</Badge>}
      about={<Relation identity={identity} address={address} site={counters.data?.site} />}
      actions={
        counters.data && (
          <>
            {customer && <Button href={customerUrl(customer)}>Customer page</Button>}
            <Button icon="explain" href={href("/explain", address ? { ip: address } : { identity })}>
              Explain
            </Button>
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
      {counters.data && counters.data.identity !== identity && (
        <Notice tone="info">
          It now counts as <IdentityLink identity={counters.data.identity} />, whose limits are shown here.
        </Notice>
      )}
      {counters.data && <BlockBanner caller={{ identity, ip: address }} />}
      {counters.data && <SharedCounts identity={identity} address={address} />}
      {callers && <CallersCard callers={callers} />}
      <Card title="Live limits" about={counters.data?.tier && `On the tier ${counters.data.tier}`}>
        <Loaded query={counters}>
          {({ items }) => <LimitTable limits={items} action={canWrite ? resetOne : undefined} />}
        </Loaded>
      </Card>
      {!malformed && (
        <>
          <HourlyHistory identity={identity} />
          <Card title="Breaches" about={address && `Of every caller at ${address}`}>
            <BreachList of={address ? { address } : { identity }} />
          </Card>
        </>
      )}
      {canWrite && counters.data && action === "block" && (
        <BlockDialog identity={counters.data.identity} site={counters.data.site} onClose={close} />
      )}
      {canWrite && counters.data && action === "reset" && (
        <ResetDialog
          caller={{ identity: counters.data.identity, ip: address }}
          limits={counters.data.items}
          callers={callers}
          onClose={close}
        />
      )}
    </Page>
  );
}

/** Says how the page's identity and an address belong together. */
function Relation({ identity, address, site }: { identity: string; address?: string; site?: boolean }) {
  if (address && identity !== `ip:${address}`) {
    return <>A request from {address} counts as this caller, unless it brings a token or a session.</>;
  }
  if (address || site !== false || !identity.startsWith("ip:")) return null;
  return <a href={href("/identity", { address: identity })}>See everyone who calls from here</a>;
}
