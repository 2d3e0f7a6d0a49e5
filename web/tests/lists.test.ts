import { card, expect, field, heading, press, row, test, visit } from "./fixtures";

test("on a phone, the deciding fact of a breach, a rule and an audit entry stays in view", async ({
  app,
  daemon,
}) => {
  await daemon.api("POST", "/rules", {
    id: "trial",
    path: "/trial",
    limit: { count: 1, seconds: 60 },
    shadow: true,
  });
  await daemon.api("POST", "/rules", { id: "ban", identities: ["ip:192.0.2.66"], limit: { count: 0 } });
  await daemon.api("POST", "/tiers", { name: "Brief", rps: 1 });
  await daemon.api("DELETE", "/tiers/brief");
  await daemon.checks(2, () => ({ ip: "192.0.2.5", path: "/trial" }));
  await app.setViewportSize({ width: 360, height: 740 });
  for (const [path, rowText, facts] of [
    ["/breaches", "ip:192.0.2.5", ["Shadow", "rule:trial"]],
    ["/rules", "ban", ["Block", "ip:192.0.2.66"]],
    ["/audit", "tier brief", ["create", "delete"]],
  ] as const) {
    await visit(app, path);
    for (const fact of facts)
      await expect(row(app, rowText).getByText(fact, { exact: true })).toBeInViewport({ ratio: 1 });
  }
});

test("a live list keeps the caller that has the keyboard's focus", async ({ app, daemon }) => {
  await daemon.api("PATCH", "/settings", { anonymous_hourly: 0 });
  await daemon.check({ ip: "192.0.2.1" });
  await card(app, "Latest breaches").getByRole("link", { name: "ip:192.0.2.1" }).focus();
  // These push it off the end of the list.
  await daemon.checks(12, (n) => ({ ip: `198.51.100.${n}` }));
  await app.waitForResponse(
    async (answer) => answer.url().includes("/breaches") && !(await answer.text()).includes("192.0.2.1"),
  );
  await expect(card(app, "Busiest this hour")).toContainText("198.51.100.");
  await app.keyboard.press("Enter");
  await expect(heading(app)).toHaveText("ip:192.0.2.1");
});

test("the audit log is filtered, shows differences in words, and opens an old entry", async ({
  app,
  daemon,
}) => {
  const rows = app.getByRole("table", { name: "Audit log" }).locator("tbody tr");
  await daemon.api("POST", "/rules", { id: "search", path: "/search", limit: { count: 5, seconds: 60 } });
  await daemon.api("PATCH", "/rules/search", { limit: { count: 8 } });
  await daemon.api("PATCH", "/settings", { trusted_proxies: ["127.0.0.0/8", "10.9.0.0/16"] });
  await daemon.api("POST", "/customers", { name: "Quay" });
  await daemon.api(
    "POST",
    "/usage/import",
    `customer,time,requests\nquay,${new Date(Date.now() - 86_400_000).toISOString().slice(0, 10)}T12:00:00Z,5`,
  );
  await app.request.get(`${daemon.url}/api/v1/backup`);
  await daemon.api("POST", "/api-tokens", { name: "nightly-sync", scopes: ["read"] });
  await daemon.api("POST", "/bindings", { customer: "quay", cidr: "192.0.2.0/24" });

  await press(app, "Audit log");
  await expect(row(app, "limit.count: 5 → 8")).toBeVisible();
  await expect(row(app, "trusted_proxies")).toContainText("added 10.9.0.0/16; removed ::1/128");
  await expect(row(app, "import")).toContainText("quay");
  await expect(row(app, "backup")).toContainText("ada");
  await expect(row(app, "API token nightly-sync")).toBeVisible();
  await expect(row(app, "binding 192.0.2.0/24 of quay")).toBeVisible();
  const link = await row(app, "limit.count").getByRole("link").getAttribute("href");

  await field(app, "Who or what").fill("search");
  await expect(rows).toHaveCount(2);
  await field(app, "Action").selectOption("create");
  await expect(rows).toHaveCount(1);
  await field(app, "To").fill("2020-01-01");
  await expect(app.getByText("Nothing matches")).toBeVisible();

  for (let n = 0; n < 55; n++) await daemon.api("PATCH", "/settings", { anonymous_hourly: n });
  await visit(app, link ?? "");
  await expect(row(app.getByRole("dialog"), "limit.count").getByRole("cell")).toHaveText([
    "limit.count",
    "5",
    "8",
  ]);
});
