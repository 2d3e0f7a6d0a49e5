import { useCanWrite } from "../../account";
import { api, data } from "../../api/client";
import type { Customer } from "../../api/model";
import { useQuery } from "../../api/query";
import { minute } from "../../format";
import { here, navigate } from "../../location";
import { CustomerBadges, customerUrl, identityUrl } from "../../parts/cells";
import { Button } from "../../ui/Button";
import { Loaded } from "../../ui/Loaded";
import { Badge, Notice } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { PortalLinks } from "../events/PortalLinks";
import { Timeline } from "../events/Timeline";
import { BindingList } from "../policy/Bindings";
import { TokenList } from "../policy/Tokens";
import { CustomerEditors } from "./CustomerEditors";
import { CustomerUsage } from "./CustomerUsage";
import { StateSwitch } from "./StateSwitch";

/** The tabs of a customer's page, by the end of their path. */
export const customerTabs = [
  { path: "", title: "Usage", show: (customer: Customer) => <CustomerUsage customer={customer} /> },
  { path: "/timeline", title: "Timeline", show: ({ id }: Customer) => <Timeline customer={id} /> },
  { path: "/bindings", title: "Bindings", show: ({ id }: Customer) => <BindingList customer={id} /> },
  { path: "/tokens", title: "Tokens", show: ({ id }: Customer) => <TokenList customer={id} /> },
  { path: "/links", title: "Portal", show: ({ id }: Customer) => <PortalLinks customer={id} /> },
];

export function CustomerPage({ id, tab }: { id: string; tab: (typeof customerTabs)[number] }) {
  const query = useQuery(
    () => data(api.GET("/customers/{id}", { params: { path: { id }, query: { deleted: true } } })),
    [id],
    { every: 5000 },
  );
  const customer = query.data;
  const canWrite = useCanWrite();
  return (
    <Page
      title={customer?.name ?? id}
      parent={{ title: "Customers", href: "/customers" }}
      badges={
        customer &&
        (customer.is_deleted ? <Badge tone="bad">Deleted</Badge> : <CustomerBadges customer={customer} />)
      }
      about={
        customer && [customer.id, customer.contact, ...(customer.emails ?? [])].filter(Boolean).join(" · ")
      }
      actions={customer && !customer.is_deleted && canWrite && <Actions customer={customer} />}
    >
      <Loaded query={query}>
        {(customer) =>
          customer.is_deleted ? (
            <>
              <Notice tone="neutral" title="This customer was deleted">
                {customer.deleted && `That was at ${minute(customer.deleted)} UTC. `}Only its history is left.
              </Notice>
              <CustomerUsage customer={customer} />
              <Timeline customer={id} />
            </>
          ) : (
            <>
              <Notices customer={customer} />
              {customer.notes && <p class="prose">{customer.notes}</p>}
              <nav class="tabs" aria-label="Customer">
                {customerTabs.map(({ path, title }) => (
                  <a
                    key={path}
                    href={customerUrl(id) + path}
                    aria-current={path === tab.path ? "page" : undefined}
                  >
                    {title}
                  </a>
                ))}
                <a href={identityUrl(`customer:${id}`)}>Live limits</a>
              </nav>
              {tab.show(customer)}
              <CustomerEditors onDeleted={() => navigate("/customers", { replace: true })} />
              {canWrite && <StateSwitch id={id} />}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Notices({ customer }: { customer: Customer }) {
  const { enforce_at: enforceAt, enforce_at_automatic: automatic } = customer;
  return (
    <>
      {customer.valve_tripped && (
        <Notice tone="warn" title="Its safety valve has tripped">
          It is being limited until a minute after its traffic falls below the valve's threshold.
        </Notice>
      )}
      {customer.state === "EVALUATION" && customer.tier && (
        <Notice tone="info" title="Its plan is not enforced yet">
          Its traffic is measured, and counts towards any quotas. Unless its safety valve trips, it is not
          held to its tier{" "}
          {enforceAt
            ? `until ${minute(enforceAt)} UTC, when it switches to ENFORCEMENT.`
            : "until it is switched to ENFORCEMENT."}
          {enforceAt && automatic && " That was scheduled automatically, because it stayed above its tier."}
        </Notice>
      )}
    </>
  );
}

function Actions({ customer }: { customer: Customer }) {
  const other = customer.state === "EVALUATION" ? "ENFORCEMENT" : "EVALUATION";
  return (
    <>
      {customer.managed ? (
        <Badge>In the policy file</Badge>
      ) : (
        <Button icon="delete" label="Delete customer" href={here({ "delete-customer": customer.id })} />
      )}
      <Button icon="edit" href={here({ "edit-customer": customer.id })}>
        Edit
      </Button>
      {!customer.managed_fields?.includes("state") && (
        <Button kind={other === "ENFORCEMENT" ? "primary" : undefined} href={here({ switch: other })}>
          Switch to {other}
        </Button>
      )}
    </>
  );
}
