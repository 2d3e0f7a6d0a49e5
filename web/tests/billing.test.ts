import { readFile } from "node:fs/promises";
import { monthStart, slotMs, usageRows, type Daemon } from "./daemon";
import { card, expect, field, fill, heading, press, row, stat, submit, test, visit } from "./fixtures";

const lastMonth = new Date(monthStart(-1)).toISOString().slice(0, 7);
const runningSlot = () => Date.now() - (Date.now() % slotMs);

function importUsage(daemon: Daemon, rows: string, query = "") {
  return daemon.api("POST", `/usage/import${query}`, `customer,time,requests\n${rows}`);
}

test("a switch to ENFORCEMENT with no tier is refused", async ({ app, daemon }) => {
  await daemon.api("POST", "/tiers", { name: "Old", rps: 1 });
  await daemon.api("POST", "/customers", { name: "Quay", tier: "old" });
  await visit(app, "/customers/quay?switch=ENFORCEMENT");
  const tier = field(app.getByRole("dialog"), "Tier");
  await tier.selectOption("No tier");
  await press(app, "Switch");
  await expect(tier).toHaveAttribute("aria-invalid", "true");
  expect(await daemon.api("GET", "/customers/quay")).toMatchObject({ state: "EVALUATION", tier: "old" });
});

test("the forecast counts the measured slots, and does not know imported peaks", async ({ app, daemon }) => {
  await daemon.api("POST", "/tiers", { name: "Small", rps: 1 });
  await daemon.api("POST", "/customers", { name: "Quay", tier: "small" });
  await importUsage(
    daemon,
    usageRows("quay", runningSlot() - 90 * slotMs, runningSlot() - 3 * slotMs, () => 900),
  );
  await visit(app, "/customers/quay?switch=ENFORCEMENT");
  const dialog = app.getByRole("dialog");
  await expect(dialog).toContainText("Above this tier in 87 of 87 measured slots (100%)");
  await expect(dialog).toContainText("The peaks of 87 imported slots are unknown");
  await expect(dialog).not.toContainText("above the burst");
});

test("an open page shows a new customer's first traffic and its origin, or why it cannot", async ({
  app,
  daemon,
}) => {
  await daemon.api("POST", "/bindings/import", "customer,cidr\nQuay,192.0.2.0/24\n");
  const { token } = await daemon.api("POST", "/tokens", { customer: "quay", note: "Nightly build" });
  await visit(app, "/customers/quay");
  await expect(card(app, "Traffic")).toContainText("No traffic in this period");
  await daemon.checks(7, () => ({ ip: "192.0.2.1" }));
  await daemon.checks(5, () => ({ token }));
  await expect(card(app, "Traffic")).toContainText("12 requests in all");
  // The slot may end at any moment, so one more check is sent until it is counted in the running one.
  await expect(async () => {
    await daemon.check({ ip: "192.0.2.1" });
    await expect(card(app, "Traffic")).toContainText(/The running slot has \d+ so far/, { timeout: 10_000 });
  }).toPass();

  await app.reload();
  await expect(row(card(app, "Where it came from"), "Nightly build").getByRole("cell").nth(2)).toHaveText(
    "5",
  );
  await expect(row(card(app, "Where it came from"), "192.0.2.0/24")).toBeVisible();
  await press(app.getByRole("main"), "Tokens");
  await expect(row(app, "Nightly build")).toContainText(/\d{4}-\d\d-\d\d \d\d:\d\d.*(ago|just now)/);

  await app.route("**/customers/quay/{usage,p95/monthly}*", (route) => route.abort());
  await press(app, "Usage");
  await expect(card(app, "Traffic").getByRole("alert")).toContainText("does not answer");
  await expect(stat(app, "p95 so far")).toContainText("could not be loaded");
  await expect(app.getByText("No traffic")).toBeHidden();
});

test("the report has prices, partial months and revisions, and keeps a deleted customer", async ({
  app,
  daemon,
}) => {
  await daemon.api("PATCH", "/settings", { currency: "EUR" });
  await daemon.api("POST", "/tiers", { name: "Small", rps: 5, price: "1200.50" });
  await daemon.api("POST", "/customers", {
    id: "gull",
    name: "Möwe",
    tier: "small",
    contact: "Accounts desk",
  });
  const late = monthStart(0) - 2 * 86_400_000;
  await importUsage(
    daemon,
    usageRows("gull", late, monthStart(0), () => 600),
  );
  await importUsage(
    daemon,
    usageRows("gull", late, monthStart(0), () => 900),
    "?replace=true&reason=counted+twice",
  );

  await press(app, "Monthly report");
  await expect(row(app, "Möwe")).toContainText("Accounts desk");
  await daemon.api("DELETE", "/customers/gull");
  await app.reload();
  for (const fact of ["Deleted", "1,200.50 EUR", "Partial month"]) {
    await expect(row(app, "Möwe")).toContainText(fact);
  }
  const download = app.waitForEvent("download");
  await press(app, "Download CSV");
  expect(await readFile(await (await download).path(), "utf8")).toMatch(/^\ufeffcustomer,[^]*Möwe/);

  await press(app, "Möwe");
  await expect(heading(app)).toHaveText("Möwe");
  await expect(app.getByText("This customer was deleted")).toBeVisible();
  await expect(app.getByRole("link", { name: "Edit" })).toBeHidden();
  await press(row(card(app, "Monthly p95"), lastMonth), "Revision 2");
  const revisions = app.getByRole("dialog").locator("tbody tr");
  await expect(revisions.first().getByRole("cell")).toContainText([
    "2",
    "Usage was imported: counted twice",
    "3",
  ]);
  await expect(revisions.last().getByRole("cell").nth(2)).toHaveText("2");
});

test("an earlier month shows that it is loading, and never the rows of another", async ({ app, daemon }) => {
  await daemon.api("POST", "/customers", { name: "Quay" });
  await press(app, "Monthly report");
  await expect(row(app, "Quay")).toBeVisible();
  await app.route("**/reports/monthly*", () => undefined);
  await press(app, "Earlier");
  await expect(app.getByText("Loading…")).toBeVisible();
  await expect(row(app, "Quay")).toBeHidden();
});

test("a tier in use is not deleted, names are not shared, and a burst of 0 is warned of", async ({
  app,
  daemon,
}) => {
  const dialog = app.getByRole("dialog");
  for (const [name, rps] of Object.entries({ Small: 1, Medium: 4, Large: 9 }))
    await daemon.api("POST", "/tiers", { name, rps });
  for (const name of ["A", "B", "C"]) await daemon.api("POST", "/customers", { name, tier: "small" });
  await importUsage(
    daemon,
    usageRows("a", monthStart(-1), monthStart(0), () => 900),
  );

  await visit(app, "/tiers?delete-tier=small");
  await expect(dialog.getByRole("button", { name: "Delete" })).toBeHidden();
  await press(dialog, "3 customers");
  await expect(app.locator("tbody tr")).toHaveCount(3);

  await visit(app, "/tiers?edit-tier=medium");
  await fill(dialog, { Name: "large" });
  await press(dialog, "Save");
  await expect(field(dialog, "Name")).toHaveAttribute("aria-invalid", "true");
  await fill(dialog, { Name: "Medium", Burst: "0" });
  await expect(dialog).toContainText("A burst of 0 admits nothing");
  await submit(app, "Save");
  await expect(row(app, "Medium")).toContainText("Admits nothing");
  await visit(app, "/customers/a");
  await expect(stat(app, "Smallest tier")).toContainText("Large");
});

test("the list of customers gives the figure that is above the tier", async ({ app, daemon }) => {
  await daemon.api("POST", "/tiers", { name: "Small", rps: 2 });
  for (const name of ["Held", "Fresh", "Modest"])
    await daemon.api("POST", "/customers", { name, tier: "small" });
  const held = usageRows("held", monthStart(-1), monthStart(0), () => 1500).replaceAll("\n", ",900\n");
  await daemon.api("POST", "/usage/import", `customer,time,requests,denied\n${held}`);
  const recent = (id: string, requests: number) =>
    usageRows(id, runningSlot() - 86_400_000, runningSlot(), () => requests);
  await importUsage(daemon, recent("fresh", 6000) + recent("modest", 300));
  await press(app, "Customers");
  await expect(row(app, "Held")).toContainText(/Above tier\s*Offered p95 of 5 rps/);
  await expect(row(app, "Fresh")).toContainText(/Above tier\s*Offered p95 of 20 rps/);
  await expect(row(app, "Modest")).not.toContainText("Above tier");
});

test("the forecast warns of a quota that is used up, or that earlier days were above", async ({
  app,
  daemon,
}) => {
  const limits = { total: { count: 20, period: "month" }, daily: { count: 500, period: "day" } };
  await daemon.api("POST", "/tiers", { name: "Metered", rps: 100, limits });
  await daemon.api("POST", "/customers", { name: "Quay", tier: "metered" });
  const earlier = runningSlot() - 600 * slotMs;
  await importUsage(
    daemon,
    usageRows("quay", earlier, earlier + slotMs, () => 501),
  );
  await daemon.check({ customer: "quay", cost: 25 });
  await visit(app, "/customers/quay?switch=ENFORCEMENT");
  const dialog = app.getByRole("dialog");
  await expect(dialog.getByRole("alert")).toContainText("It has used 25 of 20 this month");
  await expect(dialog).toContainText("Above the quota tier:daily in 1 day");
  await expect(dialog).toContainText("Above this tier's rate in 0 of 2");
});

test("a revision that leaves the p95 as it was says what did change", async ({ app, daemon }) => {
  await daemon.api("POST", "/customers", { name: "Quay" });
  const start = monthStart(-1);
  await importUsage(
    daemon,
    usageRows("quay", start, start + slotMs, () => 40),
  );
  await importUsage(
    daemon,
    usageRows("quay", start + slotMs, start + 2 * slotMs, () => 30),
  );
  await visit(app, "/customers/quay/timeline");
  await expect(row(app, `${lastMonth}: `)).toContainText(
    "the p95 stays at 0 rps, with 70 requests in place of 40",
  );
});
