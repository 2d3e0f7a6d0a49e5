import type { ComponentChildren } from "preact";
import { CustomerPage, customerTabs } from "./screens/billing/CustomerPage";
import { Customers } from "./screens/billing/Customers";
import { Report } from "./screens/billing/Report";
import { Tiers } from "./screens/billing/Tiers";
import { Data } from "./screens/Data";
import { Mail } from "./screens/events/Mail";
import { Webhooks } from "./screens/events/Webhooks";
import { Bindings } from "./screens/policy/Bindings";
import { Rules } from "./screens/policy/Rules";
import { SettingsPage } from "./screens/policy/Settings";
import { Tokens } from "./screens/policy/Tokens";
import { Admins } from "./screens/system/Admins";
import { ApiTokens } from "./screens/system/ApiTokens";
import { Audit } from "./screens/system/Audit";
import { NodeList } from "./screens/system/Nodes";
import { Breaches } from "./screens/traffic/Breaches";
import { Explain } from "./screens/traffic/Explain";
import { Identities } from "./screens/traffic/Identities";
import { AddressPage, IdentityPage } from "./screens/traffic/IdentityPage";
import { Networks } from "./screens/traffic/Networks";
import { Overview } from "./screens/traffic/Overview";
import type { IconName } from "./ui/Icon";
import { Empty } from "./ui/Loaded";
import { Card, Page } from "./ui/Page";

interface Route {
  path: string;
  title: string;
  icon: IconName;
  /** Left out of a viewer's menu. */
  adminsOnly?: boolean;
  Screen: () => ComponentChildren;
}

/** The menu, by section. */
export const sections: Record<string, Route[]> = {
  Traffic: [
    { path: "/", title: "Overview", icon: "overview", Screen: Overview },
    { path: "/identities", title: "Identities", icon: "identities", Screen: Identities },
    { path: "/networks", title: "Networks", icon: "networks", Screen: Networks },
    { path: "/breaches", title: "Breaches", icon: "breaches", Screen: Breaches },
    { path: "/explain", title: "Why was this denied?", icon: "explain", Screen: Explain },
  ],
  Billing: [
    { path: "/customers", title: "Customers", icon: "customers", Screen: Customers },
    { path: "/report", title: "Monthly report", icon: "report", Screen: Report },
    { path: "/tiers", title: "Tiers", icon: "tiers", Screen: Tiers },
    { path: "/webhooks", title: "Webhooks", icon: "send", adminsOnly: true, Screen: Webhooks },
    { path: "/mail", title: "Mail", icon: "mail", Screen: Mail },
  ],
  Policy: [
    { path: "/bindings", title: "Bindings", icon: "bindings", Screen: Bindings },
    { path: "/tokens", title: "Tokens", icon: "tokens", Screen: Tokens },
    { path: "/rules", title: "Rules", icon: "rules", Screen: Rules },
    { path: "/settings", title: "Settings", icon: "settings", Screen: SettingsPage },
  ],
  System: [
    { path: "/nodes", title: "Nodes", icon: "nodes", Screen: NodeList },
    { path: "/admins", title: "Admins", icon: "admins", Screen: Admins },
    { path: "/api-tokens", title: "API tokens", icon: "terminal", adminsOnly: true, Screen: ApiTokens },
    { path: "/audit", title: "Audit log", icon: "audit", Screen: Audit },
    { path: "/data", title: "Import and backup", icon: "data", Screen: Data },
  ],
};

/** The screen at a URL, and the path of its entry in the menu. */
export function screenAt({ pathname, searchParams }: URL): { entry: string; screen: ComponentChildren } {
  const path = pathname.replace(/(.)\/$/, "$1");
  const route = Object.values(sections)
    .flat()
    .find((one) => one.path === path);
  if (route) return { entry: route.path, screen: <route.Screen /> };

  const [, id, tabPath] = /^\/customers\/([^/]+)(.*)$/.exec(path) ?? [];
  const tab = customerTabs.find((one) => one.path === tabPath);
  if (id && tab) return { entry: "/customers", screen: <CustomerPage key={id} id={id} tab={tab} /> };

  // An identity may hold a slash, so it is a parameter.
  const identity = searchParams.get("id");
  if (path === "/identity" && identity) {
    return { entry: "/identities", screen: <IdentityPage key={identity} identity={identity} /> };
  }
  const address = searchParams.get("address");
  if (path === "/identity" && address) {
    return { entry: "/identities", screen: <AddressPage key={address} address={address} /> };
  }
  return { entry: "", screen: <NotFound /> };
}

function NotFound() {
  return (
    <Page title="Not found">
      <Card>
        <Empty icon="search" title="There is no such page">
          <a href="/">Go to the overview</a>
        </Empty>
      </Card>
    </Page>
  );
}
