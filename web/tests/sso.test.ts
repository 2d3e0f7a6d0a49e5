import { test as base, expect, type Page } from "@playwright/test";
import { Program } from "./daemon";
import { heading, press } from "./fixtures";

// TestSingleSignOnInABrowser runs the provider, and says what each name there is told.
const test = base.extend<{ url: string }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  url: async ({}, use, info) => {
    const daemon = new Program("LIMITERD_BINARY", ["serve", "--data", info.outputPath("data")], {
      LIMITERD_LISTEN: "127.0.0.1:0",
      LIMITERD_ADMIN_LISTEN: "127.0.0.1:0",
      LIMITERD_OIDC_ISSUER: process.env.OIDC_ISSUER ?? "",
      LIMITERD_OIDC_CLIENT_ID: "limiterd",
      LIMITERD_OIDC_CLIENT_SECRET: "a secret of the client",
      LIMITERD_OIDC_ADMINS: "ops",
      LIMITERD_OIDC_VIEWERS: "viewer@example.com,unverified@example.com",
    });
    await use(`http://${await daemon.says(/"admin_listen":"([^"]+)"/)}`);
    await daemon.stop();
  },
});

async function signInAs(page: Page, name: string): Promise<void> {
  await press(page, "Sign in with single sign-on");
  await page.locator("#username").fill(name);
  await page.locator("#password").fill("provider password");
  await press(page, "Login");
}

test("single sign-on comes back to the screen that was asked for", async ({ page, url }) => {
  await page.goto(`${url}/rules`);
  await signInAs(page, "operator");
  await expect(heading(page)).toHaveText("Rules");
  await expect(page.getByText("operator@example.com").first()).toBeVisible();
});

test("a refused sign-in says what to do", async ({ page, url }) => {
  await page.goto(url);
  for (const [name, advice] of Object.entries({
    "wrong-nonce": "belongs to another sign-in",
    "wrong-iss": "check --oidc-issuer",
    "wrong-aud": "check --oidc-client-id",
    slow: "has expired or was used already",
    unverified: "Your email address is not verified",
    outsider: "Your account has no role",
  })) {
    await signInAs(page, name);
    await expect(page.getByText(advice)).toBeVisible();
  }
  await page.goto(`${url}/api/v1/sso/callback?code=made-up&state=made-up`);
  await expect(page.getByText("was not started in this browser")).toBeVisible();
  await signInAs(page, "viewer");
  await expect(heading(page)).toHaveText("Overview");
});
