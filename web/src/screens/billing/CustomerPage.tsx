import { useCanWrite } from "../../account";
import { api, data } from "../../api/client";
import type { Customer } from "../../api/model";
import { useQuery } from "../../api/query";
import { here, navigate } from "../../location";
import { CustomerBadges, customerUrl, identityUrl } from "../../parts/cells";
import { Button } from "../../ui/Button";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { BindingList } from "../policy/Bindings";
import { CustomerEditors, StateSwitch } from "./CustomerEditors";
import { CustomerUsage } from "./CustomerUsage";
import { TokenList } from "../policy/Tokens";

const tabs = [
  ["", "Usage"],
  ["/bindings", "Bindings"],
  ["/tokens", "Tokens"],
] as const;

export function CustomerPage({ id, tab }: { id: string; tab: string }) {
  const query = useQuery(() => data(api.GET("/customers/{id}", { params: { path: { id } } })), [id], {
    every: 5000,
  });
  const customer = query.data;
  const canWrite = useCanWrite();
  return (
    <Page
      title={customer?.name ?? id}
      parent={{ title: "Customers", href: "/customers" }}
      badges={customer && <CustomerBadges customer={customer} />}
      about={customer && [customer.id, customer.contact].filter(Boolean).join(" · ")}
      actions={customer && canWrite && <Actions customer={customer} />}
    >
      <Loaded query={query}>
        {(customer) => (
          <>
            {customer.valve_tripped && (
              <Notice tone="warn" title="Its safety valve has tripped">
                It is being limited until a minute after its traffic falls below the valve's threshold.
              </Notice>
            )}
            {customer.notes && <p class="prose">{customer.notes}</p>}
            <nav class="tabs" aria-label="Customer">
              {tabs.map(([path, text]) => (
                <a key={path} href={customerUrl(id) + path} aria-current={path === tab ? "page" : undefined}>
                  {text}
                </a>
              ))}
              <a href={identityUrl(`customer:${id}`)}>Live limits</a>
            </nav>
            {tab === "" && <CustomerUsage customer={customer} />}
            {tab === "/bindings" && <BindingList customer={id} />}
            {tab === "/tokens" && <TokenList customer={id} />}
            <CustomerEditors onDeleted={() => navigate("/customers", { replace: true })} />
            {canWrite && <StateSwitch id={id} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ customer }: { customer: Customer }) {
  const other = customer.state === "EVALUATION" ? "ENFORCEMENT" : "EVALUATION";
  return (
    <>
      <Button icon="delete" label="Delete customer" href={here({ "delete-customer": customer.id })} />
      <Button icon="edit" href={here({ "edit-customer": customer.id })}>
        Edit
      </Button>
      <Button kind={other === "ENFORCEMENT" ? "primary" : undefined} href={here({ switch: other })}>
        Switch to {other}
      </Button>
    </>
  );
}
