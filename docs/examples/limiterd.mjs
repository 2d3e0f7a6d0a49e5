// Express middleware that asks limiterd about each request. It needs Node.js 18 or later, and no package.
//
//   import { limiterd } from "./limiterd.mjs";
//   app.use(limiterd());
import { Agent, request as httpRequest } from "node:http";

// Headers that describe one connection or its body, or that are set below.
const notForwarded =
  /^(:.*|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|content-length|host|x-forwarded-(for|host|method|uri)|x-limiterd-token)$/i;
const notRelayed = /^(connection|keep-alive|transfer-encoding|date)$/;
const identityHeader = "x-limiterd-identity";
const limitHeaders = ["X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset"];
// limiterd reads 64 KiB. It may hang up on more, which would look like an outage and let the request through.
const maxHeaderBytes = 60_000;

/**
 * @param {object} [options]
 * @param {string} [options.address] limiterd's check listener: HOST:PORT or unix:PATH.
 * @param {string} [options.token] limiterd's LIMITERD_CHECK_TOKEN, by default from the environment.
 * @param {number} [options.timeout] Milliseconds after which the request goes through.
 * @param {(error: Error) => void} [options.onError] Called at the first failed check of an outage.
 */
export function limiterd({
  address = "127.0.0.1:8470",
  token = process.env.LIMITERD_CHECK_TOKEN ?? "",
  timeout = 250,
  onError = (error) => console.error("limiterd did not answer, so requests go through:", error.message),
} = {}) {
  const target = { ...parseAddress(address), path: "/v1/auth", agent: new Agent({ keepAlive: true }) };
  let failing = false;

  return async (request, response, next) => {
    removeIdentity(request);
    if (request.socket.destroyed) return; // the client has gone, and its address with it
    const headers = question(request, token);
    if (headers.reduce((size, text) => size + text.length + 2, 0) > maxHeaderBytes) {
      return response.writeHead(431).end();
    }
    let answer;
    try {
      answer = await ask({ ...target, headers }, timeout);
      failing = false;
    } catch (error) {
      if (!failing) onError(error);
      failing = true;
      return next();
    }
    if (response.headersSent) return; // other middleware answered meanwhile
    if (answer.status !== 200) {
      // Only silence lets a request through. A refused check does not, or a client could provoke one.
      const relayed = Object.entries(answer.headers).filter(([name]) => !notRelayed.test(name));
      return response.writeHead(answer.status, Object.fromEntries(relayed)).end(answer.body);
    }
    if (answer.headers[identityHeader]) request.headers[identityHeader] = answer.headers[identityHeader];
    addLimitHeaders(response, answer.headers);
    next();
  };
}

function parseAddress(address) {
  if (address.startsWith("unix:")) return { socketPath: address.slice("unix:".length) };
  const [, host, port] = /^\[?([^/]+?)\]?:(\d+)$/.exec(address) ?? [];
  if (!port) throw new TypeError(`limiterd's address must be HOST:PORT or unix:PATH, not ${address}`);
  return { host, port };
}

// question gives the check's headers as a flat list of names and values.
function question(request, token) {
  const own = request.rawHeaders;
  const peer = request.socket.remoteAddress ?? "127.0.0.1"; // a unix socket has no address
  const headers = [
    ...own.filter((_, i) => !notForwarded.test(own[i - (i % 2)])),
    ...["Host", "limiterd", "X-Limiterd-Token", token],
    ...["X-Forwarded-For", [request.headers["x-forwarded-for"], peer].filter(Boolean).join(", ")],
    ...["X-Forwarded-Method", request.method, "X-Forwarded-Host", request.headers.host ?? ""],
    ...["X-Forwarded-Uri", request.originalUrl ?? request.url],
  ];
  return headers.map((text) => text.replace(/[^\t\x20-\x7e\x80-\xff]/g, " ")); // Node would refuse to send these
}

async function ask(options, timeout) {
  const controller = new AbortController();
  // If the app kept the event loop busy, an answer that has arrived meanwhile is read first.
  const timer = setTimeout(() => setImmediate(() => controller.abort()), timeout);
  try {
    return await send({ ...options, signal: controller.signal });
  } finally {
    clearTimeout(timer);
  }
}

function send(options) {
  return new Promise((resolve, reject) => {
    const check = httpRequest(options, (answer) => {
      const chunks = [];
      answer.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
      answer.on("end", () => resolve({ status: answer.statusCode, headers: answer.headers, body: Buffer.concat(chunks) }));
    });
    // limiterd may have closed a kept connection, as it does at a restart.
    check.on("error", (error) => (check.reusedSocket && !options.signal.aborted ? resolve(send(options)) : reject(error)));
    check.end();
  });
}

function removeIdentity({ headers, rawHeaders }) {
  if (!(identityHeader in headers)) return;
  delete headers[identityHeader];
  // Node makes headersDistinct from this list, and relies on its length.
  for (let i = 0; i < rawHeaders.length; i += 2) if (rawHeaders[i].toLowerCase() === identityHeader) rawHeaders[i + 1] = "";
}

// addLimitHeaders waits for the app's own headers: a CDN would show one caller's numbers to the others.
function addLimitHeaders(response, headers) {
  if (!headers["x-ratelimit-limit"]) return;
  for (const name of limitHeaders) response.setHeader(name, headers[name.toLowerCase()]);
  const writeHead = response.writeHead;
  response.writeHead = function (...args) {
    // writeHead takes an object, or a list in which each value follows its name.
    const passed = Array.isArray(args.at(-1)) ? args.at(-1) : Object.entries(args.at(-1) ?? {}).flat();
    const at = passed.findIndex((name, i) => i % 2 === 0 && /^cache-control$/i.test(name));
    const control = String(at < 0 ? this.getHeader("Cache-Control") : passed[at + 1]);
    if (/public|s-maxage|max-age=0*[1-9]/i.test(control) && !/private|no-store|no-cache/i.test(control)) {
      for (const name of limitHeaders) this.removeHeader(name);
    }
    return writeHead.apply(this, args);
  };
}
