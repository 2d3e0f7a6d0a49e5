import { monthStart, slotMs, usageRows, type Daemon } from "./daemon";
import { test } from "./fixtures";

const customers = 10_000;
const bindings = 100_000;
const identities = 1_000_000;
const rounds = 5;

const views = [
  "/",
  "/identities",
  "/identity?id=ip:100.0.0.7",
  "/identity?address=100.0.0.7",
  "/networks",
  "/breaches",
  "/explain?ip=10.0.0.1",
  "/customers",
  "/customers?q=firm+99&sort=-p95",
  "/customers/firm-0",
  "/customers/firm-0?period=days",
  "/customers/firm-0?switch=ENFORCEMENT",
  "/customers/firm-0/bindings",
  "/report",
  "/tiers",
  "/bindings",
  "/bindings?q=firm-9999",
  "/tokens",
  "/rules",
  "/settings",
  "/admins",
  "/api-tokens",
  "/audit",
  "/audit?q=firm-9999",
  "/data",
];

const address = (first: number, n: number) => `${first}.${n >> 16}.${(n >> 8) & 255}.${n & 255}`;
const lines = (count: number, line: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => line(n)).join("");

/** Every customer has 50 busy slots in each of two months, and one has traffic in all slots of both. */
async function populate(daemon: Daemon): Promise<void> {
  const firms = lines(customers, (n) => `  - {id: firm-${n}, name: Firm ${n}, tier: basic}\n`);
  await daemon.api(
    "POST",
    "/policy/apply",
    `tiers:\n  - {id: basic, name: Basic, rps: 1}\ncustomers:\n${firms}`,
  );
  const ranges = lines(bindings, (n) => `firm-${n % customers},${address(10, n * 16)}/28\n`);
  await daemon.api("POST", "/bindings/import", `customer,cidr\n${ranges}`);
  for (const [from, end] of [
    [monthStart(-1), monthStart(0)],
    [monthStart(0), Date.now()],
  ] as const) {
    const until = (n: number) => (n === 0 ? end : Math.min(end, from + 50 * slotMs));
    const rows = lines(customers, (n) =>
      usageRows(`firm-${n}`, from, until(n), (slot) => 400 + n + (slot % 288)),
    );
    await daemon.api("POST", "/usage/import", `customer,time,requests\n${rows}`);
  }
  for (let sent = 0; sent < identities; sent += 1000)
    await daemon.checks(1000, (n) => ({ ip: address(100, sent + n) }));
  await daemon.checks(500, (n) => ({ ip: address(101, n), cost: 5000 }));
}

// A measurement, which asserts no time.
test("time from opening a view's URL until it has drawn all its data", async ({ app, daemon }) => {
  await populate(daemon);
  await app.addInitScript(() => {
    const watcher = new MutationObserver(() => {
      if (!document.querySelector("h1") || document.querySelector(".loading, form[aria-busy=true]")) return;
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
    });
    watcher.observe(document, { childList: true, attributes: true, subtree: true });
  });
  for (const view of views) {
    const times: number[] = [];
    for (let round = 0; round < rounds; round++) {
      await app.goto(daemon.url + view);
      const drawn = await app.waitForFunction(() => performance.getEntriesByName("drawn")[0]?.startTime);
      times.push(Number(await drawn.jsonValue()));
      if (await app.getByText("This could not be loaded").count()) throw new Error(`${view} failed`);
    }
    times.sort((a, b) => a - b);
    const [median, slowest] = [times[rounds >> 1], times.at(-1)].map((ms) => ms?.toFixed(0));
    console.log(`${view.padEnd(42)} median ${median} ms, slowest ${slowest} ms`);
  }
});
