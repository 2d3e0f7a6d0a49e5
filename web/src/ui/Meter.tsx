import type { Tone } from "./Notice";

/** A bar that repeats a figure which stands beside it in words. */
export function Meter({ part, total, tone }: { part: number; total: number; tone: Tone }) {
  return (
    <span class={`meter ${tone}`}>
      <i style={{ width: `${total > 0 ? Math.min(100, (100 * part) / total) : 100}%` }} />
    </span>
  );
}
