import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useStore } from "../store";
import { theme } from "../theme";
import { Card } from "./page";

type Format = (value: number | null | undefined) => string;

interface Props {
  title: string;
  /** A custom property of the style sheet. */
  colour: string;
  times: number[];
  values: (number | null)[];
  format: Format;
}

const HEIGHT = 170;
const LEAST_SECONDS = 60;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hour12: false });

export function Chart({ title, colour, times, values, format }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number | null>(null);
  const shade = useStore(theme);

  useLayoutEffect(() => {
    const element = holder.current;
    if (!element) return undefined;
    const made = new uPlot(optionsFor(element, colour, format, setPointed), [[], []], element);
    const resizer = new ResizeObserver(() => {
      made.setSize({ width: element.clientWidth, height: HEIGHT });
    });
    resizer.observe(element);
    plot.current = made;
    return () => {
      resizer.disconnect();
      made.destroy();
    };
  }, [shade, colour, format]);
  useLayoutEffect(() => plot.current?.setData([times, values]), [shade, times, values]);

  const time = pointed === null ? undefined : times[pointed];
  const peak = Math.max(0, ...values.map((value) => value ?? 0));
  const reading = (
    <span class="reading">
      <small>{time === undefined ? "now" : clock.format(time * 1000)}</small>
      {format(values.at(pointed ?? -1))}
    </span>
  );
  return (
    <Card title={title} aside={reading}>
      <div class="chart" ref={holder} role="img" aria-label={`${title}, at most ${format(peak)}`} />
    </Card>
  );
}

/** A canvas takes no custom property, so the browser must work the colour out. */
function resolve(element: HTMLElement, property: string): string {
  element.style.color = `var(${property})`;
  return getComputedStyle(element).color;
}

function optionsFor(
  element: HTMLElement,
  colour: string,
  format: Format,
  onPoint: (index: number | null) => void,
): uPlot.Options {
  const stroke = resolve(element, colour);
  const axis: uPlot.Axis = {
    stroke: resolve(element, "--muted"),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
    grid: { stroke: resolve(element, "--line"), width: 1 },
  };
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [10, 26, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? null)] },
    scales: {
      x: { range: (_plot, first, last) => [Math.min(first, last - LEAST_SECONDS), last] },
      y: { range: (_plot, _least, most) => [0, Math.max(1, most * 1.15)] },
    },
    axes: [
      {
        ...axis,
        size: 30,
        space: 70,
        incrs: [15, 30, 60, 120, 180, 300],
        grid: { show: false },
        values: (_plot, ticks) => ticks.map((tick) => clock.format(tick * 1000)),
      },
      { ...axis, size: 56, space: 32, values: (_plot, ticks) => ticks.map((tick) => format(tick)) },
    ],
    series: [
      {},
      {
        stroke,
        width: 1.75,
        fill: stroke.replace(")", ", 0.12)").replace("rgb(", "rgba("),
        points: { show: false },
      },
    ],
  };
}
