import { writeFile } from "node:fs/promises";
import { Daemon } from "./daemon";
import { card, expect, field, fill, press, row, setUp, submit, test, visit } from "./fixtures";

test("a tier is made with a limit of each kind, and one is changed and one removed", async ({
  app,
  daemon,
}) => {
  const dialog = app.getByRole("dialog");
  const limits = dialog.getByRole("group", { name: /^Limit/ });
  await visit(app, "/tiers?new=tier");
  await fill(dialog, { Name: "Pro", Price: "49.90" });
  for (const [name, kind, values] of [
    ["monthly", "quota", { Limit: "5000000000000" }],
    ["hourly", "window", { Limit: "900", Window: "0" }],
    ["steady", "bucket", { Rate: "2.5", Burst: "7" }],
    ["parallel", "concurrency", { "At once": "3" }],
  ] as const) {
    await press(dialog, "Add a limit");
    await field(limits.last(), "Kind").selectOption(kind);
    await fill(limits.last(), { "Name of the limit": name, ...values });
  }
  await field(limits.first(), "Counts").selectOption("requests");
  await press(dialog, "Create");
  await expect(field(dialog, "Window")).toBeFocused();
  await submit(app, "Create", { Window: "3600" });
  await expect(row(app, "Pro")).toContainText("5,000,000,000,000 requests a month");
  await expect(row(app, "Pro")).toContainText("49.90 USD");
  expect(await daemon.api("GET", "/tiers/pro")).toMatchObject({
    rps: null,
    limits: {
      monthly: { count: 5e12, period: "month", unit: "requests" },
      hourly: { count: 900, seconds: 3600 },
      steady: { rps: 2.5, burst: 7 },
      parallel: { concurrent: 3 },
    },
  });

  await press(app, "Edit Pro");
  await press(dialog, "Remove the limit hourly");
  await fill(dialog, { "At once": "4" });
  await submit(app, "Save");
  const { limits: saved } = await daemon.api("GET", "/tiers/pro");
  expect(saved).toMatchObject({ parallel: { concurrent: 4 }, steady: { burst: 7 } });
  expect(saved).not.toHaveProperty("hourly");
});

test("a customer's page shows its quota and that its plan is not enforced, and one limit is reset", async ({
  app,
  daemon,
}) => {
  await daemon.api("POST", "/tiers", {
    name: "Free",
    rps: 0.001,
    burst: 500,
    limits: { monthly: { count: 1000, period: "month" } },
  });
  await daemon.api("POST", "/customers", { name: "Quay", tier: "free" });
  await daemon.check({ customer: "quay", cost: 400 });
  await visit(app, "/customers/quay");
  await expect(card(app, "Quotas")).toContainText("400 of 1,000 used");
  await expect(card(app, "Quotas")).toContainText("Not enforced");
  await expect(app.getByText("Its plan is not enforced yet")).toBeVisible();

  await press(app, "Edit");
  await submit(app, "Save", {
    "Enforce from (UTC)": "2099-05-06T07:08",
    Emails: "a@example.com; b@example.com",
  });
  await expect(app.getByText("until 2099-05-06 07:08 UTC")).toBeVisible();
  expect(await daemon.api("GET", "/customers/quay")).toMatchObject({
    emails: ["a@example.com", "b@example.com"],
  });
  await press(app, "Switch to ENFORCEMENT");
  await submit(app, "Switch");
  await expect(app.getByText(/not enforced/i)).toHaveCount(0);

  await daemon.check({ customer: "quay", cost: 500 });
  await press(app, "Live limits");
  await expect(row(app, "Rate and burst")).toContainText("0 of 500");
  await press(app, "Reset tier");
  await submit(app, "Reset");
  await expect(row(app, "Rate and burst")).toContainText("500 of 500");
  await expect(row(app, "tier:monthly")).toContainText("100 of 1,000");
});

test("a rule counts by a key, for some callers, and a value's counter is shown and reset", async ({
  app,
  daemon,
}) => {
  const dialog = app.getByRole("dialog");
  await daemon.api("POST", "/tiers", { name: "Free", rps: 100 });
  await visit(app, "/tokens?new=token");
  await field(dialog, "Tier").selectOption("free");
  await submit(app, "Create", { Publisher: "77" });
  const token = await dialog.locator("pre").innerText();

  await visit(app, "/rules?new=rule");
  await dialog.getByText("Callers, tiers, addresses and headers").click();
  for (const box of ["Publishers", "Free", "Last"]) await field(dialog, box).check();
  await field(dialog, "Kind").selectOption("quota");
  await field(dialog, "Period").selectOption("day");
  await field(dialog, "The limit is for").selectOption("other");
  await fill(dialog, { ID: "seats", Limit: "2", Headers: "X-Client: cli-*", "Each value of": "account" });
  await press(dialog, "Create");
  await expect(field(dialog, "Each value of")).toBeFocused();
  await submit(app, "Create", { "Each value of": "key:account" });
  await expect(row(app, "seats")).toContainText(/2 a day.*Last.*For each key:account/);
  const check = { token, headers: { "X-Client": "cli-2" }, keys: { account: "ada" } };
  await daemon.checks(2, () => check);
  expect(await daemon.check(check)).toMatchObject({ allowed: false, limit_name: "rule:seats" });

  await visit(app, "/explain");
  await app.getByText("More about the request").click();
  await fill(app, { "Access token": token, Headers: "x-client: cli-9", Keys: "account: ada" });
  await press(app, "Explain");
  await expect(app.getByText("Denied by rule:seats")).toBeVisible();
  await expect(card(app, "Who is calling")).toContainText("Tier free");
  expect(app.url()).not.toContain("ada");

  await visit(app, "/rules");
  await press(app, "Counters of seats");
  await fill(dialog, { "key:account": "ada" });
  await press(dialog, "Show");
  await expect(row(dialog, "rule:seats")).toContainText("0 of 2");
  await press(dialog, "Reset");
  await expect(row(dialog, "rule:seats")).toContainText("2 of 2");
  expect(await daemon.check(check)).toMatchObject({ allowed: true });

  // Saving the form as it was filled changes nothing, and a change of kind leaves nothing of the old one.
  const before = await daemon.api("GET", "/rules/seats");
  await visit(app, "/rules?edit-rule=seats");
  await submit(app, "Save");
  expect(await daemon.api("GET", "/rules/seats")).toEqual(before);
  await press(app, "Edit seats");
  await field(dialog, "Kind").selectOption("concurrency");
  await field(dialog, "The limit is for").selectOption("all");
  await submit(app, "Save", { "At once": "5" });
  expect((await daemon.api("GET", "/rules/seats")).limit).toEqual({ concurrent: 5, per: ["all"] });
});

test("the settings for settling, prices, mail and automatic enforcement are saved", async ({
  app,
  daemon,
}) => {
  await press(app, "Settings");
  for (const box of ["Refund server errors", "Schedule enforcement automatically", "A month closes"])
    await field(app, box).check();
  await fill(app, { "Seconds until a ticket lapses": "45", Currency: "CHF", "Days of notice": "30" });
  await press(app, "Save");
  await expect(app.getByText("Settings saved")).toBeVisible();
  expect(await daemon.api("GET", "/settings")).toMatchObject({
    ticket_seconds: 45,
    refund_server_errors: true,
    currency: "CHF",
    mail_events: ["month.closed"],
    auto_enforce: { days_above: 3, grace_days: 30 },
  });
  await field(app, "Schedule enforcement automatically").uncheck();
  await press(app, "Save");
  await expect.poll(() => daemon.api("GET", "/settings")).toMatchObject({ auto_enforce: null });
});

test("what the policy file names is read-only, and the rest can be edited", async ({ page }, info) => {
  const file = info.outputPath("policy.yaml");
  await writeFile(
    file,
    `settings: {anonymous_hourly: 70, shadow: true}
tiers: [{id: git, name: Git, rps: 3}]
customers: [{id: quay, name: Quay, tier: git, state: ENFORCEMENT}]
rules: [{id: health, path: /health, exempt: true}]
`,
  );
  const daemon = await Daemon.start(info.outputPath("data"), "--policy", file);
  try {
    await setUp(page, daemon);
    const dialog = page.getByRole("dialog");
    for (const [path, name, label] of [
      ["/tiers", "Git", "Rate"],
      ["/rules", "health", "Path"],
    ] as const) {
      await visit(page, path);
      await press(page, `${name} is set by the policy file`);
      await expect(field(dialog, label)).toBeDisabled();
      await expect(dialog.getByRole("button", { name: "Save" })).toBeHidden();
    }

    await visit(page, "/customers/quay");
    await press(page, "Edit");
    await expect(field(dialog, "Tier")).toBeDisabled();
    await submit(page, "Save", { Notes: "Calls on Fridays" });
    await expect(page.getByRole("link", { name: /^(Switch to|Delete)/ })).toHaveCount(0);
    expect(await daemon.api("GET", "/customers/quay")).toMatchObject({
      notes: "Calls on Fridays",
      tier: "git",
    });

    await press(page, "Settings");
    await expect(field(page, "Anonymous, an hour")).toBeDisabled();
    await expect(field(page, "Anonymous, an hour")).toHaveAccessibleDescription(/Set by the policy file/);
    await fill(page, { "Safety valve": "9" });
    await press(page, "Save");
    await expect(page.getByText("Settings saved")).toBeVisible();
    expect(await daemon.api("GET", "/settings")).toMatchObject({
      safety_valve_rps: 9,
      anonymous_hourly: 70,
      shadow: true,
    });
  } finally {
    await daemon.stop();
  }
});
