import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { useEvent } from "../events";
import { compact, rate, second } from "../format";

export interface Series {
  label: string;
  /** A class of chart.css. Colours live in the style sheet, where the themes are. */
  colour: string;
  shape: "area" | "line" | "dashed";
  values: number[];
  /** Drawn on top of the stacked series before it. */
  stacked?: boolean;
  /** Off until its legend entry is pressed. */
  hidden?: boolean;
}

interface Props {
  /** What the chart shows, for those who cannot see it. */
  label: string;
  /** Unix seconds. */
  times: number[];
  series: Series[];
  /** Whether each value holds until the next time, as a total over a slot does. */
  stepped?: boolean;
}

const height = 250;

/** A time chart. Its legend gives the values under the pointer, and turns series on and off. */
export function Chart({ label, times, series, stepped }: Props) {
  const canvas = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointer, setPointer] = useState<number | null>(null);
  const [toggled, setToggled] = useState<Record<string, boolean>>({});
  const isShown = (one: Series) => toggled[one.label] ?? !one.hidden;
  const shown = series.filter(isShown);
  const looks = JSON.stringify(shown.map(({ colour, shape, stacked }) => ({ colour, shape, stacked })));

  useLayoutEffect(() => {
    const element = canvas.current;
    if (!element) return;
    const options = plotOptions(element, JSON.parse(looks) as Look[], stepped);
    options.hooks = { setCursor: [(self) => setPointer(self.cursor.idx ?? null)] };
    const made = (plot.current = new uPlot(options, undefined, element));
    const resize = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    const repaint = () => made.redraw(false);
    resize.observe(element);
    scheme.addEventListener("change", repaint);
    return () => {
      resize.disconnect();
      scheme.removeEventListener("change", repaint);
      made.destroy();
    };
  }, [looks, stepped]);

  useLayoutEffect(() => {
    plot.current?.setData([times, ...stack(shown)]);
    // eslint-disable-next-line react-hooks/exhaustive-deps -- `shown` follows from these; a moving pointer must not redraw
  }, [times, series, looks, stepped]);

  useEvent("theme-changed", () => plot.current?.redraw(false));

  const time = pointer === null ? undefined : times[pointer];
  return (
    <figure class="chart">
      <div ref={canvas} class="plot" role="img" aria-label={label} />
      <figcaption>
        {series.map((one) => (
          <button
            key={one.label}
            type="button"
            aria-pressed={isShown(one)}
            onClick={() => setToggled({ ...toggled, [one.label]: !isShown(one) })}
          >
            <i class={`${one.colour} ${one.shape}`} />
            {one.label}
            {pointer !== null && <b>{rate(one.values[pointer] ?? 0)}</b>}
          </button>
        ))}
        <span class="muted">{time !== undefined && second(time * 1000)} UTC</span>
      </figcaption>
    </figure>
  );
}

type Look = Pick<Series, "colour" | "shape" | "stacked">;

function stack(series: Series[]): number[][] {
  let below: number[] = [];
  return series.map(({ values, stacked }) =>
    stacked ? (below = values.map((v, i) => v + (below[i] ?? 0))) : values,
  );
}

/** Fills each stacked series down to the one before it. uPlot counts the times as series 0. */
function bands(looks: Look[]): uPlot.Band[] {
  const stacked = looks.flatMap((look, i) => (look.stacked ? [i + 1] : []));
  return stacked.slice(1).map((upper, i) => ({ series: [upper, stacked[i] ?? 0] }));
}

function plotOptions(element: HTMLElement, looks: Look[], stepped?: boolean): uPlot.Options {
  const paint = (colour: string, opacity: number) => () => {
    const swatch = element.parentElement?.querySelector(`i.${colour}`) ?? element;
    return getComputedStyle(swatch).color.replace(")", `, ${opacity})`);
  };
  const axis: uPlot.Axis = {
    stroke: paint("axis", 1),
    font: `12px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
    grid: { stroke: paint("axis", 0.15), width: 1 },
  };
  return {
    width: element.clientWidth,
    height,
    padding: [10, 28, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    scales: { y: { range: (_, __, max) => [0, max > 0 ? max * 1.08 : 1] } },
    axes: [
      { ...axis, grid: { show: false }, size: 30, space: 80, values: timeLabels },
      { ...axis, size: 50, space: 40, values: (_, splits) => splits.map(compact) },
    ],
    bands: bands(looks),
    series: [
      {},
      ...looks.map(({ colour, shape, stacked }) => ({
        stroke: paint(colour, 1),
        fill: shape === "area" ? paint(colour, 0.6) : undefined,
        width: stacked ? 0 : 1.5,
        dash: shape === "dashed" ? [6 * devicePixelRatio, 4 * devicePixelRatio] : undefined,
        paths: stepped && shape !== "dashed" ? uPlot.paths.stepped?.({ align: 1 }) : undefined,
        points: { show: false },
      })),
    ],
  };
}

const dayLabel = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", timeZone: "UTC" });

function timeLabels(_: uPlot, splits: number[], __: number, ___: number, step: number): string[] {
  return splits.map((time) =>
    time % 86_400 === 0 ? dayLabel.format(time * 1000) : second(time * 1000).slice(11, step < 60 ? 19 : 16),
  );
}
