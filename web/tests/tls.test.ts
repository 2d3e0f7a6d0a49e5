import type { Page } from "@playwright/test";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer, type AddressInfo } from "node:net";
import { Daemon, Program } from "./daemon";
import { card, expect, heading, press, row, setUp, signIn, submit, test, visit } from "./fixtures";

// cmd/limiterd/e2e/app_test.go makes this file, with a self-signed certificate and its key.
const pair = process.env.TLS_PAIR ?? "";
test.use({ ignoreHTTPSErrors: true });

/** Does one of each thing that could break on the way: a cookie, a write, a frame, a download, and signing out. */
async function useTheApp(page: Page, daemon: Daemon, origin: string): Promise<void> {
  await setUp(page, daemon, origin);
  const cookies = await page.context().cookies();
  expect(cookies.map(({ secure, httpOnly }) => secure && httpOnly)).toEqual([true, true]);

  await visit(page, "/tiers?new=tier");
  await submit(page, "Create", { Name: "Gold", Rate: "4" });
  await press(page, "Edit Gold");
  await submit(page, "Save", { Rate: "6" });
  await expect(row(page, "Gold")).toContainText("6 rps");

  await press(page, "Settings");
  await card(page, "Call to action").scrollIntoViewIfNeeded();
  await expect(page.frameLocator("iframe").getByText("You have reached the rate limit")).toBeVisible();

  await press(page, "Import and backup");
  const download = page.waitForEvent("download");
  await press(page, "Export the policy");
  expect(await readFile(await (await download).path(), "utf8")).toContain("Gold");

  await press(page, "Sign out");
  await submit(page, "Sign out");
  await signIn(page, "ada");
  await expect(heading(page)).toHaveText("Import and backup");
  expect(new URL(page.url()).origin).toBe(origin);
}

test("the app works over TLS", async ({ page }, info) => {
  const daemon = await Daemon.start(info.outputPath("data"), "--tls-cert", pair, "--tls-key", pair);
  try {
    await useTheApp(page, daemon, daemon.url.replace("http:", "https:"));
  } finally {
    await daemon.stop();
  }
});

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

for (const [name, directives] of Object.entries({
  "as nginx forwards by default": "",
  "that passes the host on and compresses":
    "proxy_set_header Host $host; gzip on; gzip_min_length 1; gzip_types application/json;",
})) {
  test(`the app works behind a proxy that ends TLS, ${name}`, async ({ page, daemon }, info) => {
    const [port, config] = [await freePort(), info.outputPath("nginx.conf")];
    const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
      (use) => `${use}_temp_path ${use};`,
    );
    await writeFile(
      config,
      `daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}
      http {
        access_log off; ${temporary.join(" ")}
        server {
          listen 127.0.0.1:${port} ssl; ssl_certificate "${pair}"; ssl_certificate_key "${pair}";
          location / { proxy_pass ${daemon.url}; ${directives} }
        }
      }`,
    );
    const nginx = new Program("NGINX", ["-p", info.outputPath(), "-c", config]);
    try {
      const origin = `https://127.0.0.1:${port}`;
      await expect(() => page.goto(`${origin}/icon.svg`)).toPass();
      await useTheApp(page, daemon, origin);
    } finally {
      await nginx.stop();
    }
  });
}
