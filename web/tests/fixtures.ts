import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Daemon } from "./daemon";

export { expect };

export const password = "correct horse battery";

interface Fixtures {
  daemon: Daemon;
  /** A page that is signed in to a new daemon, as its first admin, ada. */
  app: Page;
}

export const test = base.extend<Fixtures>({
  // Every test also fails on a script error, a breach of the Content-Security-Policy, or a request to another host.
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => {
      // A test that opens another URL means to leave its unsaved form.
      if (dialog.type() !== "beforeunload") faults.push(`a script opened a dialog: ${dialog.message()}`);
      void dialog.accept();
    });
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).hostname !== "127.0.0.1") faults.push(`a request to ${request.url()}`);
    });
    await use(page);
    expect(faults).toEqual([]);
  },
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  daemon: async ({}, use, info) => {
    const daemon = await Daemon.start(info.outputPath("data"));
    await use(daemon);
    await daemon.stop();
  },
  app: async ({ page, daemon }, use) => {
    const token = new URL(await daemon.setupLink()).hash.slice(1);
    await page.request.post(`${daemon.url}/api/v1/setup`, { data: { token, name: "ada", password } });
    await page.goto(daemon.url);
    await expect(heading(page)).toHaveText("Overview");
    await use(page);
  },
});

export async function setUp(page: Page, daemon: Daemon, origin = daemon.url): Promise<void> {
  const { pathname, hash } = new URL(await daemon.setupLink());
  await page.goto(origin + pathname + hash);
  await fill(page, { Name: "ada", Password: password, "Repeat the password": password });
  await press(page, "Create and sign in");
  await expect(heading(page)).toHaveText("Overview");
}

export async function signIn(page: Page, name: string, secret = password): Promise<void> {
  await fill(page, { Name: name, Password: secret });
  await press(page, "Sign in");
}

export const heading = (page: Page) => page.getByRole("heading", { level: 1 });
export const field = (within: Page | Locator, label: string) => within.getByLabel(label, { exact: true });
export const card = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const stat = (page: Page, label: string) => page.locator(".stats > div").filter({ hasText: label });
export const row = (within: Page | Locator, text: string) =>
  within.getByRole("row").filter({ hasText: text });

export async function visit(page: Page, path: string): Promise<void> {
  await page.goto(new URL(path, page.url()).href);
}

/** Presses a button or follows a link, by its name. */
export async function press(within: Page | Locator, name: string): Promise<void> {
  const options = { name, exact: true };
  await within.getByRole("button", options).or(within.getByRole("link", options)).click();
}

export async function fill(within: Page | Locator, values: Record<string, string>): Promise<void> {
  for (const [label, value] of Object.entries(values)) await field(within, label).fill(value);
}

/** Fills in the open dialog, submits it, and waits for it to close. */
export async function submit(page: Page, verb: string, values: Record<string, string> = {}): Promise<void> {
  const dialog = page.getByRole("dialog");
  await fill(dialog, values);
  await press(dialog, verb);
  await expect(dialog.getByRole("button", { name: verb, exact: true })).toBeHidden();
}

/** Waits until a screen has all its data, and has it without an error. */
export async function settled(page: Page): Promise<void> {
  await expect(heading(page)).toBeAttached();
  await expect(page.locator(".loading")).toHaveCount(0);
  await expect(page.getByText("This could not be loaded")).toHaveCount(0);
}

/** With SCREENSHOTS set to a folder, keeps a picture of the view there. */
export async function photograph(page: Page, look: string): Promise<void> {
  const { pathname, search } = new URL(page.url());
  const name = look + (pathname + search).replace(/\W+/g, "-");
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
}

export async function expectAccessible(page: Page): Promise<void> {
  // The preview's frame runs no script, axe included.
  const axe = new AxeBuilder({ page })
    .setLegacyMode()
    .options({ iframes: false, resultTypes: ["violations"] });
  const { violations } = await axe.analyze();
  const found = violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html).join(" ")}`);
  expect.soft(found, page.url()).toEqual([]);
}
