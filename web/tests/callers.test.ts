import type { Page } from "@playwright/test";
import { card, expect, field, fill, heading, press, row, submit, test, visit } from "./fixtures";

async function lookUp(app: Page, text: string): Promise<void> {
  await visit(app, "/identities");
  await field(app, "Address or identity").fill(text);
  await press(app, "Look up");
}

const banner = (app: Page) => app.getByText(/^Blocked by the rule/);
const block = { count: 0 };

test("an address leads to the session that was denied there, and a reset lets it in", async ({
  app,
  daemon,
}) => {
  await daemon.api("PATCH", "/settings", { anonymous_hourly: 2 });
  const visitor = { ip: "198.51.100.23", session: "a cookie" };
  await daemon.checks(2, () => visitor);
  const denial = await daemon.check(visitor);
  expect(denial).toMatchObject({ allowed: false, source: "SESSION" });

  await lookUp(app, visitor.ip);
  const session = String(denial.identity);
  await expect(row(card(app, "Callers at this address"), session).getByRole("cell").nth(2)).toHaveText("1");
  await expect(row(card(app, "Breaches"), session)).toContainText("anonymous_hourly");
  await press(app, "Reset limits");
  await expect(app.getByRole("dialog").getByLabel(session)).toBeChecked();
  await submit(app, "Reset");
  expect(await daemon.check(visitor)).toMatchObject({ allowed: true });
});

test("an address leads to the enforced customer that holds it, and a block there holds", async ({
  app,
  daemon,
}) => {
  await daemon.api("POST", "/tiers", { name: "Tiny", rps: 0.001, burst: 1 });
  await daemon.api("POST", "/customers", { name: "Harbour", tier: "tiny", state: "ENFORCEMENT" });
  await daemon.api("POST", "/bindings", { customer: "harbour", cidr: "192.0.2.0/24" });
  const caller = { ip: "192.0.2.40" };
  await daemon.checks(2, () => caller);

  await lookUp(app, caller.ip);
  await expect(heading(app)).toHaveText("customer:harbour");
  await expect(row(card(app, "Breaches"), "customer:harbour")).toContainText("tier");
  await press(app, "Reset limits");
  await submit(app, "Reset");
  expect(await daemon.check(caller)).toMatchObject({ allowed: true });

  await press(app, "Block");
  await expect(app.getByRole("dialog")).toContainText("This is a whole customer");
  await submit(app, "Block");
  await expect(banner(app)).toBeVisible();
  expect((await daemon.check(caller)).limit_name).toMatch(/^rule:/);
});

test("inside a blocked /64 the page shows the block, and says that a reset cannot help", async ({
  app,
  daemon,
}) => {
  await daemon.api("POST", "/rules", { id: "noisy", identities: ["ip:2001:db8:5:6::/64"], limit: block });
  await daemon.check({ ip: "2001:db8:5:6::9" });
  await lookUp(app, "2001:db8:5:6::abcd");
  await expect(banner(app)).toContainText("noisy");
  await expect(row(card(app, "Breaches"), "rule:noisy")).toContainText("ip:2001:db8:5:6::/64");
  await press(app, "Reset limits");
  await expect(app.getByRole("dialog")).toContainText("A reset will not let it in");
});

test("blocking an IPv6 address blocks its caller, and a site is marked as one", async ({ app, daemon }) => {
  await lookUp(app, "2001:db8:7:8::1");
  await expect(heading(app)).toHaveText("ip:2001:db8:7:8::/64");
  await press(app, "Block");
  await submit(app, "Block");
  await expect(banner(app)).toBeVisible();
  expect(await daemon.check({ ip: "2001:db8:7:8::2" })).toMatchObject({ allowed: false });

  await daemon.api("PATCH", "/settings", { anonymous_hourly: 1, callers_per_site: 1 });
  await daemon.checks(3, (n) => ({ ip: `2001:db8:9:${n}::1` }));
  await visit(app, "/breaches");
  await expect(row(app, "ip:2001:db8:9::/48").first()).toContainText("Whole site");
  await press(row(app, "ip:2001:db8:9::/48").first(), "ip:2001:db8:9::/48");
  await expect(app.locator(".page-head")).toContainText("Whole site");
});

test("the banner is what the engine would do now, by the server's clock", async ({ app, daemon }) => {
  const caller = { ip: "203.0.113.50" };
  const expires = new Date(Date.now() + 2 * 3_600_000).toISOString();
  await daemon.api("POST", "/rules", { id: "ban", identities: [`ip:${caller.ip}`], limit: block, expires });
  await app.clock.setSystemTime(Date.now() + 86_400_000);
  await visit(app, `/identity?id=ip:${caller.ip}`);
  await expect(app.getByText(/It expires in (2 h|1 h 5\d min)/)).toBeVisible();

  // Each of these lets the caller pass, and is then undone.
  const changes = [
    ["/rules", { id: "open", position: 1, exempt: true }],
    ["/bindings", { customer: "quay", cidr: "203.0.113.0/24" }],
  ] as const;
  await daemon.api("POST", "/customers", { name: "Quay" });
  for (const [path, body] of changes) {
    const { id } = await daemon.api("POST", path, body);
    expect(await daemon.check(caller)).toMatchObject({ allowed: true });
    await expect(banner(app)).toBeHidden();
    await daemon.api("DELETE", `${path}/${String(id)}`);
    await expect(banner(app)).toBeVisible();
  }
  await daemon.api("DELETE", "/rules/ban");
  await expect(banner(app)).toBeHidden();
});

test("lifting a block frees only this caller", async ({ app, daemon }) => {
  const addresses = ["192.0.2.1", "192.0.2.2", "192.0.2.3"];
  await daemon.api("POST", "/rules", { identities: addresses.map((ip) => `ip:${ip}`), limit: block });
  await lookUp(app, "192.0.2.2");
  await press(app, "Lift the block");
  await submit(app, "Lift");
  const answers = await Promise.all(addresses.map((ip) => daemon.check({ ip })));
  expect(answers.map(({ allowed }) => allowed)).toEqual([false, true, false]);
});

test("the explanation gives a block's end, and names the rules that a caller has used up", async ({
  app,
  daemon,
}) => {
  await daemon.api("POST", "/rules", {
    identities: ["ip:192.0.2.8"],
    limit: block,
    expires: "2099-03-04T05:06:00Z",
  });
  await visit(app, "/explain?ip=192.0.2.8");
  await expect(app.getByText("Blocked until 2099-03-04 05:06 UTC")).toBeVisible();
  await expect(app.getByText("Waiting will not help")).toBeHidden();

  await daemon.api("POST", "/rules", { id: "signup", path: "/signup", limit: { count: 1, seconds: 600 } });
  await daemon.checks(2, () => ({ ip: "192.0.2.9", path: "/signup" }));
  await visit(app, "/explain?ip=192.0.2.9");
  await expect(app.getByText("It has used up")).toContainText("signup");

  await visit(app, "/breaches");
  await press(row(app, "rule:signup"), "Why?");
  await expect(app.getByText("It has used up")).toContainText("signup");
  await fill(app, { Path: "/signup" });
  await press(app, "Explain");
  await expect(app.getByText("Denied by rule:signup")).toBeVisible();
});

test("what is pasted into a search is found", async ({ app, daemon }) => {
  await daemon.api("POST", "/rules", { id: "signup", path: "/signup", cost: 2 });
  for (const [pasted, title] of Object.entries({
    "198.51.100.9:44321": "ip:198.51.100.9",
    "[2001:db8::7]": "ip:2001:db8::/64",
    "[2001:db8::7]:443": "ip:2001:db8::/64",
    " ip:198.51.100.9 ": "ip:198.51.100.9",
    "ip:2001:db8::/64": "ip:2001:db8::/64",
    "rule:signup": "Rules",
  })) {
    await lookUp(app, pasted);
    await expect(heading(app), pasted).toHaveText(title);
    await expect(row(app, title === "Rules" ? "/signup" : "anonymous_hourly").first()).toBeVisible();
  }

  await daemon.api("POST", "/bindings/import", "customer,cidr\nQuay,198.51.100.0/24\nPier,2001:db8::/32\n");
  await visit(app, "/bindings");
  for (const [pasted, range] of Object.entries({
    "198.51.100.9:44321": "198.51.100.0/24",
    "[2001:db8::7]": "2001:db8::/32",
    "ip:198.51.100.9": "198.51.100.0/24",
  })) {
    await field(app, "Address, customer or note").fill(pasted);
    await expect(app.locator("tbody tr"), pasted).toContainText([range]);
    await expect(app.locator("tbody tr")).toHaveCount(1);
  }
});

test("a busy network is made a customer", async ({ app, daemon }) => {
  await daemon.checks(30, (n) => ({ ip: `198.51.100.${n % 6}` }));
  await daemon.check({ ip: "203.0.113.1" });
  await press(app, "Networks");
  await expect(app.locator("tbody tr").first().getByRole("cell")).toContainText([
    "198.51.100.0/24",
    "6",
    "30",
  ]);
  await press(row(app, "198.51.100.0/24"), "Make this a customer");
  await fill(app.getByRole("dialog"), { Name: "Busy Ltd", Range: "198.51.100.0/x" });
  await press(app, "Create");
  await expect(app.getByRole("dialog")).toContainText("has been created, and has no range yet");
  await submit(app, "Create", { Range: "198.51.100.0/24" });
  await expect(heading(app)).toHaveText("Busy Ltd");
  expect(await daemon.check({ ip: "198.51.100.77" })).toMatchObject({ identity: "customer:busy-ltd" });
  await press(app, "Networks");
  await expect(row(app, "198.51.100.0/24")).toContainText("Now bound to busy-ltd");
});

test("a denial by a count that is not the caller's own leads to that count", async ({ app, daemon }) => {
  const limit = { count: 1, seconds: 3600, per: ["key:account"] };
  await daemon.api("POST", "/rules", { id: "sign-in", path: "/sign-in", limit });
  const attempt = { ip: "198.51.100.61", path: "/sign-in", keys: { account: "grace" } };
  await daemon.checks(2, () => attempt);
  const warning = "The rule sign-in has denied it";

  await lookUp(app, attempt.ip);
  await press(app, "Why?");
  await expect(heading(app)).toHaveText("Why was this denied?");
  await expect(app.getByText(warning)).toBeVisible();

  await lookUp(app, attempt.ip);
  await press(app, "Reset limits");
  const dialog = app.getByRole("dialog");
  await expect(dialog).toContainText(warning);
  await press(dialog, "See or reset the count");
  await fill(dialog, { "key:account": "grace" });
  await press(dialog, "Show");
  await press(dialog, "Reset");
  await expect(row(dialog, "rule:sign-in")).toContainText("1 of 1");
  expect(await daemon.check(attempt)).toMatchObject({ allowed: true });
});
