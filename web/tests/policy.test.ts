import {
  expect,
  field,
  fill,
  heading,
  photograph,
  press,
  row,
  settled,
  submit,
  test,
  visit,
} from "./fixtures";

test("a customer is made, bound, given a token, enforced and deleted", async ({ app, daemon }) => {
  const dialog = app.getByRole("dialog");
  await visit(app, "/tiers?new=tier");
  await fill(dialog, { Name: "Gold", Rate: "-1" });
  await press(dialog, "Create");
  await expect(field(dialog, "Rate")).toBeFocused();
  await expect(field(dialog, "Rate")).toHaveAccessibleDescription(/must be/);
  await submit(app, "Create", { Rate: "0.001", Burst: "2" });

  await visit(app, "/customers?new=customer");
  await submit(app, "Create", { Name: "Acme Corp" });
  await expect(heading(app)).toHaveText("Acme Corp");
  await press(app.getByRole("main"), "Bindings");
  await press(app, "New binding");
  await fill(dialog, { Range: "8.0.0.0/6" });
  await press(dialog, "Create");
  await expect(dialog.getByLabel("I mean it")).toBeVisible();
  await submit(app, "Create", { Range: "192.0.2.77/24" });
  await press(app, "Edit 192.0.2.0/24");
  await submit(app, "Save", { Note: "Office" });
  await expect(row(app, "192.0.2.0/24")).toContainText("Office");

  await press(app.getByRole("main"), "Tokens");
  await press(app, "New token");
  await submit(app, "Create", { "Expires (UTC)": "2099-01-02T03:04" });
  const token = await dialog.locator("pre").innerText();
  await press(dialog, "Done");
  await expect(row(app, "2099-01-02 03:04 UTC")).toBeVisible();
  expect(await daemon.check({ token })).toEqual({
    allowed: true,
    identity: "customer:acme-corp",
    source: "ACCESS_TOKEN",
  });

  await press(app, "Switch to ENFORCEMENT");
  await press(dialog, "Switch");
  await expect(field(dialog, "Tier")).toHaveAccessibleDescription(/is required/);
  await field(dialog, "Tier").selectOption("gold");
  await submit(app, "Switch");
  expect(await daemon.check({ ip: "192.0.2.9" })).toMatchObject({ limit_name: "tier", limit: 2 });

  await visit(app, "/tiers?delete-tier=gold");
  await press(dialog, "1 customer");
  await expect(row(app, "Acme Corp")).toBeVisible();

  await visit(app, "/customers");
  await press(app, "Delete Acme Corp");
  await press(dialog, "Cancel");
  await press(app, "Delete Acme Corp");
  await submit(app, "Delete");
  await expect(app.getByText("No customers yet")).toBeVisible();
  expect(await daemon.check({ ip: "192.0.2.9", token })).toMatchObject({ source: "IP" });

  await press(app, "Audit log");
  await expect(row(app, "EVALUATION → ENFORCEMENT")).toContainText("ada");
  await press(row(app, "EVALUATION → ENFORCEMENT"), "customer acme-corp");
  await expect(row(dialog, "tier")).toContainText("gold");
  await expect(app.locator("body")).not.toContainText(token);
});

test("a rule is made, edited and deleted", async ({ app, daemon }) => {
  const login = { ip: "192.0.2.1", method: "POST", path: "/login" };
  await visit(app, "/rules?new=rule");
  await fill(app.getByRole("dialog"), { ID: "login", Path: "/login", Methods: "post, put", Limit: "5" });
  await press(app, "Create");
  await expect(field(app, "Window")).toHaveAttribute("aria-invalid", "true");
  await submit(app, "Create", { Window: "300" });
  await expect(row(app, "POST,PUT /login")).toContainText("5 in 5 min");
  expect(await daemon.check(login)).toMatchObject({ limit_name: "rule:login", remaining: 4 });
  await press(app, "Edit login");
  await submit(app, "Save", { Limit: "", Window: "", Cost: "10" });
  expect(await daemon.check(login)).toMatchObject({ limit_name: "anonymous_hourly", remaining: 3589 });
  await press(app, "Delete login");
  await submit(app, "Delete");
  await expect(app.getByText("No rules yet")).toBeVisible();
});

test("settings apply to the next check, and the preview follows what is typed", async ({ app, daemon }) => {
  await press(app, "Settings");
  await fill(app, { "Anonymous, an hour": "0", Message: "Buy <b>more</b>", Link: "javascript:alert(1)" });
  await app.locator("iframe").scrollIntoViewIfNeeded();
  await expect(app.frameLocator("iframe").getByText("Buy <b>more</b>")).toBeVisible();
  await photograph(app, "preview");
  await press(app, "Save");
  await expect(field(app, "Link")).toHaveAccessibleDescription(/must be an http/);

  // Half a number must not be taken for an empty field, which is no limit.
  await fill(app, { Link: "mailto:sales@example.com", "Publisher rate": "" });
  await field(app, "Publisher rate").pressSequentially("1e");
  await press(app, "Save");
  await expect(field(app, "Publisher rate")).toHaveAttribute("aria-invalid", "true");
  await fill(app, { "Publisher rate": "0.5" });
  await press(app, "Save");
  await expect(app.getByText("Settings saved")).toBeVisible();
  expect(await daemon.check({ ip: "192.0.2.1" })).toMatchObject({
    allowed: false,
    action_url: "mailto:sales@example.com",
  });

  await field(app, "Shadow mode").check();
  await press(app, "Save");
  await expect(app.getByText("Shadow mode is on")).toBeVisible();
  expect(await daemon.check({ ip: "192.0.2.1" })).toMatchObject({ allowed: true });
});

test("lists are searched, sorted and paged, and the URL keeps the place", async ({ app, daemon }) => {
  const names = Array.from({ length: 60 }, (_, n) => `Firm ${String(n).padStart(2, "0")},10.0.${n}.0/24\n`);
  await daemon.api("POST", "/bindings/import", `customer,cidr\n${names.join("")}`);
  const first = app.getByRole("cell").first();
  await press(app, "Customers");
  await press(app, "Next");
  await expect(first).toHaveText("Firm 50");
  await app.reload();
  await expect(first).toHaveText("Firm 50");
  await press(app, "Name");
  await expect(first).toHaveText("Firm 59");
  await field(app, "Search customers").fill("firm 1");
  await expect(first).toHaveText("Firm 19");
  await press(app, "Firm 19");
  await app.goBack();
  await expect(field(app, "Search customers")).toHaveValue("firm 1");
  await field(app, "Search customers").fill("no such firm");
  await expect(app.getByText("Nothing matches")).toBeVisible();
});

test("markup in a name stays text on every screen", async ({ app, daemon }) => {
  const name = `<script>alert(1)</script><img src=x onerror=alert(2)>`;
  await daemon.api("POST", "/tiers", { id: "t", name, rps: 1 });
  await daemon.api("POST", "/customers", { id: "c", name, tier: "t", contact: name, notes: name });
  await daemon.api("POST", "/bindings", { cidr: "192.0.2.0/24", customer: "c", note: name });
  await daemon.api("POST", "/tokens", { publisher: name });
  await daemon.api("POST", "/rules", { identities: [`publisher:${name}`], limit: { count: 0 } });
  await daemon.check({ publisher: name });
  const escaped = encodeURIComponent(name);
  const views = [
    "/",
    "/tiers",
    "/customers",
    "/customers/c",
    "/bindings",
    "/tokens",
    "/rules",
    "/identities",
    "/breaches",
  ];
  for (const view of [
    ...views,
    `/identity?id=publisher:${escaped}`,
    `/explain?publisher=${escaped}`,
    "/audit?entry=2",
  ]) {
    await visit(app, view);
    await settled(app);
    await expect(app.getByRole("main"), view).toContainText(name);
    await expect(app.locator("main script, main img")).toHaveCount(0);
  }
});

test("what has expired is marked, on a phone too", async ({ app, daemon }) => {
  // The server's clock decides, and it takes no token that has expired already.
  await app.clock.setSystemTime("2020-02-20T00:00:00Z");
  const expires = new Date(Date.now() + 4000).toISOString();
  await daemon.api("POST", "/tokens", { publisher: "12345", expires });
  await daemon.api("POST", "/rules", { exempt: true, expires });
  await app.setViewportSize({ width: 390, height: 800 });
  for (const view of ["/rules", "/tokens"]) {
    await expect(async () => {
      await visit(app, view);
      await expect(app.getByText("Expired", { exact: true }), view).toBeVisible({ timeout: 2000 });
    }).toPass();
  }
});
