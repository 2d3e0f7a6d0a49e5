import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Daemon } from "./daemon";
import {
  card,
  expect,
  expectAccessible,
  field,
  fill,
  photograph,
  press,
  row,
  setUp,
  submit,
  test,
  visit,
} from "./fixtures";

/** An HTTP server on loopback that answers with whatever `status` is. */
async function startReceiver() {
  const server = createServer((_, response) => response.writeHead(receiver.status).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const receiver = { server, status: 204, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
  return receiver;
}

test("a webhook is added, fails, shows on the overview, recovers, and is edited and deleted", async ({
  app,
  daemon,
}) => {
  const receiver = await startReceiver();
  const dialog = app.getByRole("dialog");
  try {
    await press(app, "Webhooks");
    await press(app, "New webhook");
    await fill(dialog, { URL: "ftp://example.com" });
    await press(dialog, "Create");
    await expect(field(dialog, "URL")).toHaveAttribute("aria-invalid", "true");
    await field(dialog, "Its state changes").check();
    await submit(app, "Create", { URL: `http://${receiver.host}/hook` });
    await expect(dialog).toContainText("whsec_");
    await press(app, "Done");
    await expect(app.locator("body")).not.toContainText("whsec_");

    receiver.status = 503;
    await press(app, `Test ${receiver.host}`);
    await expect(app.getByRole("alert")).toContainText("503");
    await daemon.api("POST", "/tiers", { name: "Pro", rps: 5 });
    await daemon.api("POST", "/customers", { name: "Acme", tier: "pro" });
    await daemon.api("PATCH", "/customers/acme", { state: "ENFORCEMENT" });
    await expect
      .poll(() => daemon.api("GET", "/webhooks"))
      .toMatchObject({ items: [{ pending: 1, last_error: expect.stringContaining("503") }] });

    await press(app, "Overview");
    await expect(app.getByText(`Events do not reach ${receiver.host}`)).toBeVisible();
    await press(app, "See the deliveries");
    const delivery = row(card(app, "Deliveries"), "customer.state_changed");
    await expect(delivery).toContainText("Waiting");
    await expect(row(app, "/hook")).toContainText("Failing");
    await expectAccessible(app);
    await photograph(app, "failing");

    receiver.status = 204;
    await press(app, `Test ${receiver.host}`);
    await expect(app.getByText(`${receiver.host} took the test`)).toBeVisible();
    await expect(delivery).toContainText("Delivered");

    await press(app, `Edit ${receiver.host}`);
    await field(dialog, "Its state changes").uncheck();
    await field(dialog, "Disabled").check();
    await submit(app, "Save");
    await expect(row(app, "Every event")).toContainText("Disabled");
    await press(app, `Delete ${receiver.host}`);
    await submit(app, "Delete");
    await expect(app.getByText("No webhooks yet")).toBeVisible();
  } finally {
    receiver.server.close();
  }
});

test("a dead mail server shows on the overview, and the timeline tells what happened", async ({
  page,
}, info) => {
  const { server, host } = await startReceiver();
  server.on("connection", (socket) => socket.destroy());
  const flags = ["--smtp-url", `smtp://${host}`, "--mail-from", "billing@example.com"];
  const daemon = await Daemon.start(info.outputPath("data"), ...flags);
  try {
    await daemon.api("PATCH", "/settings", { mail_events: ["customer.enforcement_scheduled"] });
    const limits = { monthly: { count: 10, period: "month" } };
    await daemon.api("POST", "/tiers", { name: "Pro", limits });
    await daemon.api("POST", "/customers", { name: "Acme", tier: "pro", emails: ["ops@acme.example"] });
    await daemon.api("PATCH", "/customers/acme", { enforce_at: "2099-01-01T00:00:00Z" });
    await expect.poll(async () => (await daemon.api("GET", "/mail")).last_error).not.toBe("");
    await daemon.api("PATCH", "/customers/acme", { state: "ENFORCEMENT" });
    await daemon.check({ ip: "203.0.113.7", customer: "acme", cost: 8 });

    await setUp(page, daemon);
    await expect(page.getByText("Mail is not going out")).toBeVisible();
    await press(page, "See the deliveries");
    await expect(row(page, "ops@acme.example")).toContainText("Waiting");
    await expectAccessible(page);
    await photograph(page, "failing");

    await visit(page, "/customers/acme/timeline");
    await expect(card(page, "Timeline").getByRole("row")).toContainText([
      "What happened",
      "8 of 10 on tier:monthly",
      "Switched to ENFORCEMENT",
      "For 2099-01-01 00:00 UTC",
    ]);
    await press(page, "Portal");
    await expect(page.getByText("The portal is off")).toBeVisible();
  } finally {
    await daemon.stop();
    server.close();
  }
});
