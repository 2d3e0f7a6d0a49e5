// The server decides what has expired and which slot is running, and a browser's clock may be wrong.

// A Date header has whole seconds and takes time to arrive, so a smaller difference means nothing.
const toleranceMs = 10_000;

let offsetMs = 0;

/** The server's time, in Unix milliseconds. */
export function serverNow(): number {
  return Date.now() + offsetMs;
}

/** Follows the clock of the server that sent a response. */
export function setClock(response: Response): void {
  const difference = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  if (Math.abs(difference - offsetMs) > toleranceMs) offsetMs = difference;
}
