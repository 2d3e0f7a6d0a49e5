import { execSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { monthStart, slotMs, usageRows } from "./daemon";
import { card, expect, field, fill, heading, press, row, stat, submit, test, visit } from "./fixtures";

test("the overview goes from the first check to denials, a tripped valve and an untrusted proxy", async ({
  app,
  daemon,
}) => {
  const command = await card(app, "Send the first check").locator("pre").innerText();
  expect(execSync(`${command} --silent --noproxy '*'`).toString()).toContain("ip:203.0.113.7");
  await expect(stat(app, "Allowed").locator(".figure")).toHaveText("1");
  await expect(app.getByText("A proxy or CDN")).toBeHidden();

  await daemon.api("PATCH", "/settings", { anonymous_hourly: 10 });
  await daemon.checks(30, (n) => ({ ip: "198.51.100.1", forwarded_for: `203.0.113.${n}` }));
  await expect(app.getByText("A proxy or CDN is being limited as one caller")).toBeVisible();
  await expect(stat(app, "of all").locator(".figure")).toHaveText("20");
  await expect(row(card(app, "Busiest this hour"), "ip:198.51.100.1")).toBeVisible();
  await expect(row(card(app, "Latest breaches"), "ip:198.51.100.1").first()).toContainText(
    "anonymous_hourly",
  );

  await daemon.api("POST", "/customers", { name: "Acme", safety_valve_rps: 1 });
  await daemon.api("POST", "/bindings", { customer: "acme", cidr: "192.0.2.0/24" });
  await daemon.checks(20, () => ({ ip: "192.0.2.1" }));
  await press(card(app, "Tripped valves"), "Acme");
  await expect(app.getByText("Its safety valve has tripped")).toBeVisible();
});

test("a caller is explained without a charge, reset, blocked and let in again", async ({ app, daemon }) => {
  const caller = { ip: "192.0.2.1" };
  await daemon.api("PATCH", "/settings", { anonymous_hourly: 2 });
  await daemon.check(caller);
  await press(app, "Why was this denied?");
  await fill(app, { Address: "192.0.2" });
  await press(app, "Explain");
  await expect(field(app, "Address")).toHaveAccessibleDescription(/is not an IP address/);
  await fill(app, { Address: caller.ip, "Access token": "a-secret" });
  await press(app, "Explain");
  await expect(card(app, "Who is calling")).toContainText("passed over");
  await expect(row(app, "anonymous_hourly")).toContainText("1 of 2");
  expect(app.url()).not.toContain("a-secret");
  expect(await daemon.check(caller)).toMatchObject({ allowed: true });
  await app.reload();
  await expect(app.getByText("Denied by anonymous_hourly")).toBeVisible();

  await press(app, "Identities");
  await field(app, "Address or identity").fill(caller.ip);
  await press(app, "Look up");
  await expect(heading(app)).toHaveText("ip:192.0.2.1");
  await expect(card(app, "Requests an hour")).toContainText("2 in all");
  await expect(row(card(app, "Live limits"), "anonymous_hourly")).toContainText("0 of 2");
  await press(app, "Reset limits");
  await submit(app, "Reset");
  await expect(row(card(app, "Live limits"), "anonymous_hourly")).toContainText("2 of 2");

  await press(app, "Block");
  await field(app, "For").selectOption("1 hour");
  await submit(app, "Block");
  await expect(app.getByText(/It expires in (1 h|59 min)/)).toBeVisible();
  expect(await daemon.check({ ...caller, session: "new" })).toMatchObject({ allowed: false });
  await press(app, "Lift the block");
  await submit(app, "Lift");
  expect(await daemon.check(caller)).toMatchObject({ allowed: true });
});

test("a customer's page and the report say what it should pay, and which tier it needs", async ({
  app,
  daemon,
}) => {
  for (const [name, rps] of Object.entries({ Small: 1, Large: 50, Medium: 4 })) {
    await daemon.api("POST", "/tiers", { name, rps });
  }
  await daemon.api("POST", "/customers", { name: "Acme", tier: "small" });
  await daemon.api("POST", "/customers", { name: "Spiky", tier: "small" });
  const yesterday = Date.now() - (Date.now() % slotMs) - 86_400_000;
  const steady = usageRows("acme", monthStart(-1), monthStart(0), () => 900);
  const spikes = usageRows("spiky", yesterday, yesterday + 10 * slotMs, (slot) => 298 + slot);
  await daemon.api("POST", "/usage/import", `customer,time,requests\n${steady}${spikes}`);
  const period = new Date(monthStart(-1)).toISOString().slice(0, 7);

  await expect(row(card(app, "Customers above their tier"), "Acme")).toContainText("3");
  await press(app, "Monthly report");
  await expect(row(app, "Acme")).toContainText("Needs Medium");
  const report = app.waitForEvent("download");
  await press(app, "Download CSV");
  expect(await readFile(await (await report).path(), "utf8")).toMatch(new RegExp(`acme,.*${period},900,3`));

  await press(app, "Acme");
  await expect(stat(app, "Last monthly p95")).toContainText("3 rps");
  await expect(stat(app, "Smallest tier")).toContainText("Medium");
  await expect(row(card(app, "Daily p95"), `${period}-28`)).toContainText("259,200");
  const chart = card(app, "Traffic");
  await chart.getByRole("img").hover();
  await expect(chart.getByRole("button")).toContainText([/Served3$/, /Tier Small1$/, /p95 of .*3$/]);
  const samples = app.waitForEvent("download");
  await press(app, "CSV of these samples");
  expect(await readFile(await (await samples).path(), "utf8")).toContain(`${period}-28T23:55:00Z,900`);

  await visit(app, "/customers/spiky?switch=ENFORCEMENT");
  const dialog = app.getByRole("dialog");
  await expect(dialog).toContainText("Above this tier in 7 of 10 measured slots");
  await field(dialog, "Tier").selectOption("medium");
  await expect(dialog).toContainText("Above this tier in 0 of");
});
