import { expect, field, fill, heading, password, press, signIn, submit, test, visit } from "./fixtures";

test("the wheel leaves a number alone, and a number that could be misread is refused", async ({
  app,
  daemon,
}) => {
  await press(app, "Settings");
  const hourly = field(app, "Anonymous, an hour");
  await hourly.click();
  await app.mouse.wheel(0, 120);
  await expect(hourly).toHaveValue("3600");

  for (const [label, typed] of [
    ["Anonymous, an hour", "2.000"],
    ["Anonymous, an hour", "25k"],
    ["Anonymous, an hour", "2,000"],
    ["Publisher rate", "2.000"],
    ["Publisher rate", "0,5"],
  ] as const) {
    await field(app, label).clear();
    await field(app, label).pressSequentially(`${typed}\n`);
    await expect(field(app, label), typed).toHaveAccessibleDescription(/Write /);
    await fill(app, { [label]: "20" });
  }
  expect(await daemon.api("GET", "/settings")).toMatchObject({ anonymous_hourly: 3600, publisher_rps: 20 });
});

test("lowering a retention asks first, and a second Enter does not answer yes", async ({ app, daemon }) => {
  await press(app, "Settings");
  const days = field(app, "Days of samples");
  await days.fill("9");
  await days.press("Enter");
  await expect(app.getByRole("dialog")).toContainText("kept for 9 days, not 90");
  await app.keyboard.press("Enter");
  await expect(app.getByRole("dialog")).toBeHidden();
  expect(await daemon.api("GET", "/settings")).toMatchObject({ sample_retention_days: 90 });
  await press(app, "Save");
  await press(app, "Delete and save");
  await expect(app.getByText("Settings saved")).toBeVisible();
  expect(await daemon.api("GET", "/settings")).toMatchObject({ sample_retention_days: 9 });
});

test("an empty publisher burst says what applies", async ({ app, daemon }) => {
  await press(app, "Settings");
  await fill(app, { "Publisher burst": "", "Publisher rate": "3" });
  await expect(field(app, "Publisher burst")).toHaveAttribute("placeholder", "5 × rate");
  await expect(field(app, "Publisher burst")).toHaveAccessibleDescription(/five times the rate/);
  await press(app, "Save");
  await expect(app.getByText("Settings saved")).toBeVisible();
  expect(await daemon.check({ publisher: "1" })).toMatchObject({ limit_name: "publisher_rps", limit: 15 });
  await fill(app, { "Publisher rate": "" });
  await expect(field(app, "Publisher burst")).toHaveAccessibleDescription(/does not apply/);
});

test("leaving a form with unsaved edits asks first", async ({ app }) => {
  const question = app.getByRole("dialog", { name: "Discard your changes?" });
  await press(app, "Settings");
  await fill(app, { "Safety valve": "31" });
  for (const leave of [() => press(app, "Rules"), () => app.evaluate(() => history.back())]) {
    await leave();
    await press(question, "Keep editing");
    await expect(app).toHaveURL(/settings$/);
    await expect(field(app, "Safety valve")).toHaveValue("31");
  }
  expect(await app.evaluate(() => dispatchEvent(new Event("beforeunload", { cancelable: true })))).toBe(
    false,
  );
  await press(app, "Tiers");
  await press(question, "Discard");

  await press(app, "New tier");
  await fill(app, { Name: "Half done" });
  await app.keyboard.press("Escape");
  await press(question, "Keep editing");
  await expect(field(app, "Name")).toHaveValue("Half done");
  await press(app, "Close");
  await press(question, "Discard");
  await expect(app.getByRole("dialog")).toHaveCount(0);
  await press(app, "Rules");
  await expect(heading(app)).toHaveText("Rules");
});

test("unsaved edits outlive the end of a sign-in", async ({ app, daemon }) => {
  await daemon.api("POST", "/customers", { name: "Quay" });
  await visit(app, "/customers/quay?edit-customer=quay");
  await fill(app, { Notes: "A long story" });
  await app.context().clearCookies();
  // The page behind the form refreshes itself, and is refused.
  await app.waitForResponse((answer) => answer.url().includes("/customers/quay?") && answer.status() === 401);
  const again = app.getByRole("dialog", { name: "Your sign-in has ended" });
  await fill(again, { Password: password });
  await press(again, "Sign in");
  await expect(again).toBeHidden();
  await submit(app, "Save");
  expect(await daemon.api("GET", "/customers/quay")).toMatchObject({ notes: "A long story" });

  await app.context().clearCookies();
  await expect(heading(app)).toHaveText("Sign in");
  await signIn(app, "ada");
  await expect(heading(app)).toHaveText("Quay");
});

test("importing a CDN's list keeps the unsaved edits in Settings, and saving them keeps the list", async ({
  app,
  daemon,
}) => {
  await press(app, "Settings");
  await fill(app, { "Safety valve": "31", "Trusted proxies": "127.0.0.0/8\n10.9.0.0/16" });
  await press(app, "Import a CDN's list");
  await fill(app.getByRole("dialog"), { "Or paste its text": "198.51.100.0/24" });
  await press(app, "Preview");
  await submit(app, "Import");
  await expect(field(app, "Trusted proxies")).toHaveValue(/198\.51\.100\.0\/24/);
  await press(app, "Save");
  await expect(app.getByText("Settings saved")).toBeVisible();
  const saved = await daemon.api("GET", "/settings");
  expect(saved).toMatchObject({ safety_valve_rps: 31 });
  expect((saved.trusted_proxies as string[]).toSorted()).toEqual([
    "10.9.0.0/16",
    "127.0.0.0/8",
    "198.51.100.0/24",
  ]);
});

test("a token that has expired is refused, and a second Enter does not dismiss a secret", async ({ app }) => {
  const dialog = app.getByRole("dialog");
  await visit(app, "/tokens?new=token");
  await fill(dialog, { Publisher: "77", "Expires (UTC)": "2021-06-07T08:09" });
  await press(dialog, "Create");
  await expect(field(dialog, "Expires (UTC)")).toHaveAttribute("aria-invalid", "true");
  await fill(dialog, { "Expires (UTC)": "" });
  await field(dialog, "Publisher").press("Enter");
  await expect(dialog.locator("pre")).toBeVisible();
  await app.keyboard.press("Enter");
  await app.keyboard.press("Tab");
  await expect(app.locator(":focus")).toHaveAccessibleName("Copy");
  await expect(dialog.locator("pre")).toBeVisible();
});

test("a refusal that a checkbox overrides does not speak of the API's parameters", async ({
  app,
  daemon,
}) => {
  await daemon.api("POST", "/customers", { name: "Quay" });
  await visit(app, "/customers/quay/bindings?new=binding");
  await fill(app, { Range: "12.0.0.0/6" });
  await press(app, "Create");
  await expect(field(app, "Range")).toHaveAccessibleDescription(/wider than \/8/);
  await expect(app.getByRole("dialog")).not.toContainText("force");
  await app.getByLabel("I mean it").check();
  await submit(app, "Create");

  await press(app, "Settings");
  await fill(app, { "Trusted proxies": "0.0.0.0/0" });
  await press(app, "Save");
  await expect(app.getByLabel("I mean it")).toBeVisible();
  await expect(app.getByRole("main")).not.toContainText("=true");
});
