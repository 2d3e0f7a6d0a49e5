import {
  expect,
  expectAccessible,
  field,
  fill,
  heading,
  password,
  photograph,
  press,
  row,
  settled,
  signIn,
  submit,
  test,
  visit,
} from "./fixtures";

test("the setup link works once, and a sign-in returns to the view that was asked for", async ({
  page,
  daemon,
}) => {
  const link = await daemon.setupLink();
  await page.goto(link);
  await fill(page, { Name: "ada", Password: password, "Repeat the password": "something else" });
  await press(page, "Create and sign in");
  await expect(field(page, "Repeat the password")).toHaveAccessibleDescription(/differ/);
  await expectAccessible(page);
  await fill(page, { "Repeat the password": password });
  await press(page, "Create and sign in");
  await expect(page).toHaveURL(`${daemon.url}/`);
  expect(await page.evaluate(() => document.cookie)).toBe("");

  await page.context().clearCookies();
  await page.goto(link);
  await fill(page, { Name: "eve", Password: password, "Repeat the password": password });
  await press(page, "Create and sign in");
  await expect(page.getByRole("alert")).toBeVisible();

  await visit(page, "/rules");
  await signIn(page, "ada", "not the password");
  await expect(page.getByRole("alert")).toContainText("password");
  await expectAccessible(page);
  await photograph(page, "sign-in");
  await signIn(page, "ada");
  await expect(heading(page)).toHaveText("Rules");

  await daemon.api("PATCH", "/admins/ada", { password: "a password that was reset" });
  await expect(heading(page)).toHaveText("Sign in");
});

test("an admin manages the others, and a viewer sees everything but can change nothing", async ({
  app,
  daemon,
  browser,
}) => {
  await daemon.api("POST", "/customers", { name: "Acme" });
  await press(app, "Admins");
  await press(app, "New admin");
  await submit(app, "Create", {
    Name: "vic",
    Password: "the first password",
    "Repeat the password": "the first password",
  });
  await press(app, "Set the password of vic");
  await submit(app, "Save", { Password: password, "Repeat the password": password });

  const viewer = await browser.newPage();
  await viewer.goto(daemon.url);
  await signIn(viewer, "vic");
  await expect(viewer.getByText("Viewer, read-only")).toBeVisible();
  const writes = /^(New|Edit|Delete|Switch to E|Save|Import|Reset|Block|Set the|Change the)/;
  const main = viewer.getByRole("main");
  const paths = [
    "/customers?new=customer",
    "/customers/acme?switch=ENFORCEMENT",
    "/bindings?import=bindings",
  ];
  for (const path of [
    ...paths,
    "/tokens",
    "/identity?id=ip:192.0.2.1&action=block",
    "/admins",
    "/data",
    "/settings",
  ]) {
    await visit(viewer, path);
    await settled(viewer);
    await expect(
      main.getByRole("link", { name: writes }).or(main.getByRole("button", { name: writes })),
    ).toHaveCount(0);
    await expect(viewer.getByRole("dialog")).toHaveCount(0);
  }
  await expect(field(viewer, "Safety valve")).toBeDisabled();
  const status = await viewer.evaluate(
    async () => (await fetch("/api/v1/customers/acme", { method: "DELETE" })).status,
  );
  expect(status).toBe(403);
  await visit(viewer, "/explain?ip=192.0.2.1");
  await expect(viewer.getByText("No limit stands in the way")).toBeVisible();
  await viewer.close();

  await press(app, "Change the role of vic");
  await field(app.getByRole("dialog"), "Role").selectOption("admin");
  await submit(app, "Save");
  await expect(row(app, "vic")).toContainText("admin");
  await press(app, "Delete vic");
  await submit(app, "Delete");
  await expect(row(app, "vic")).toBeHidden();
});

test("two admins do not overwrite each other", async ({ app, daemon }) => {
  await daemon.api("POST", "/customers", { name: "Acme" });
  await visit(app, "/customers?edit-customer=acme");
  const dialog = app.getByRole("dialog");
  await fill(dialog, { Contact: "mine" });
  await daemon.api("PATCH", "/customers/acme", { notes: "theirs" });
  await press(dialog, "Save");
  await expect(dialog.getByRole("alert")).toContainText("Someone else changed this");
  expect(await daemon.api("GET", "/customers/acme")).toMatchObject({ contact: "", notes: "theirs" });
  await photograph(app, "conflict");
  await press(dialog, "Load their version");
  await expect(field(dialog, "Notes")).toHaveValue("theirs");
  await submit(app, "Save", { Contact: "mine" });
  expect(await daemon.api("GET", "/customers/acme")).toMatchObject({ contact: "mine", notes: "theirs" });

  await press(app, "Settings");
  await fill(app, { "Safety valve": "7" });
  await daemon.api("PATCH", "/settings", { anonymous_hourly: 9 });
  await press(app, "Save");
  await press(app, "Load their version");
  await expect(field(app, "Anonymous, an hour")).toHaveValue("9");
  await expect(field(app, "Safety valve")).toHaveValue("200");
  await expect(app.getByRole("alert")).toBeHidden();
});
