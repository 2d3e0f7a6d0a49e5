import { Daemon } from "./daemon";
import {
  expect,
  field,
  fill,
  heading,
  password,
  press,
  row,
  setUp,
  signIn,
  submit,
  test,
  visit,
} from "./fixtures";

test("the app follows a demotion, and a sign-in from another tab", async ({ app, daemon }) => {
  await daemon.api("POST", "/admins", { name: "bo", role: "admin", password });
  await press(app, "Tiers");
  await daemon.api("PATCH", "/admins/ada", { role: "viewer" });
  await expect(app.getByText("Viewer, read-only")).toBeVisible();
  await expect(app.getByRole("link", { name: "New tier" })).toBeHidden();

  const other = await app.context().newPage();
  await other.goto(daemon.url);
  await press(other, "Sign out");
  await submit(other, "Sign out");
  await signIn(other, "bo");
  await expect(heading(other)).toHaveText("Overview");
  await other.close();
  await expect(app.locator(".who")).toHaveText("boAdmin");
  await expect(app.getByRole("link", { name: "New tier" })).toBeVisible();
});

test("two limiterds on one host both stay signed in", async ({ app, daemon }, info) => {
  const second = await Daemon.start(info.outputPath("second"));
  try {
    await setUp(app, second);
    for (const { url } of [daemon, second]) {
      await app.goto(`${url}/rules`);
      await expect(heading(app)).toHaveText("Rules");
    }
  } finally {
    await second.stop();
  }
});

test("a viewer changes its own password", async ({ page, daemon }) => {
  await daemon.api("POST", "/admins", { name: "ada", role: "admin", password });
  await daemon.api("POST", "/admins", { name: "vic", role: "viewer", password });
  await page.goto(daemon.url);
  await signIn(page, "vic");
  await press(page, "Change your password");
  const fresh = "a password of my own";
  await fill(page, { "Current password": "not the password", Password: fresh, "Repeat the password": fresh });
  await press(page, "Save");
  await expect(field(page, "Current password")).toHaveAttribute("aria-invalid", "true");
  await submit(page, "Save", { "Current password": password });

  await page.context().clearCookies();
  await page.reload();
  await signIn(page, "vic", fresh);
  await expect(heading(page)).toHaveText("Overview");
  await expect(page.getByRole("link", { name: "API tokens" })).toBeHidden();
});

test("an API token is made with its scopes, shows its use, and is revoked", async ({ app, daemon }) => {
  const dialog = app.getByRole("dialog");
  await press(app, "API tokens");
  await press(app, "New API token");
  await dialog.getByLabel(/^customers:/).check();
  await submit(app, "Create", { Name: "onboarding" });
  const headers = { Authorization: `Bearer ${await dialog.locator("pre").innerText()}` };
  await press(dialog, "Done");
  await expect(row(app, "onboarding").getByRole("cell").nth(2)).toHaveText("Never");

  const create = async (path: string, body: object) =>
    (await fetch(`${daemon.url}/api/v1${path}`, { method: "POST", headers, body: JSON.stringify(body) }))
      .status;
  expect([
    await create("/customers", { name: "Quay" }),
    await create("/tiers", { name: "T", rps: 1 }),
  ]).toEqual([201, 403]);
  await visit(app, "/api-tokens");
  await expect(row(app, "onboarding")).toContainText(/ago|just now/);
  await press(app, "Revoke onboarding");
  await submit(app, "Revoke");
  expect(await create("/customers", { name: "Pier" })).toBe(401);
});
