/** From a metric's samples to lines in a box of 100 by 100, and to words. */

import type { Series } from "../api/types";

const SHARES = ["cpu", "memory", "disk"];
/** A pause this many times the usual one is a time when nobody looked, and is not drawn over. */
const GAP = 3;

export const amount = (metric: string, value: number) =>
  SHARES.includes(metric)
    ? `${Math.round(value)}%`
    : value.toLocaleString("en", { maximumFractionDigits: 2 });

/** The axis takes in zero, so that a flat line is not made to look like a storm. */
export function plot({ metric, points }: Series) {
  const [times, values] = [points.map((it) => Date.parse(it.at)), points.map((it) => it.value)];
  const [from, to] = [Math.min(...times), Math.max(...times)];
  const [bottom, top] = [
    Math.min(0, ...values),
    Math.max(SHARES.includes(metric) ? 100 : 0, ...values),
  ];
  const pauses = times.slice(1).map((time, at) => time - (times[at] ?? time));
  const usual = pauses.toSorted((a, b) => a - b)[Math.floor((pauses.length - 1) / 2)] ?? 0;
  const path = points.map(({ at, value }, index) => {
    const x = to === from ? 100 : ((Date.parse(at) - from) / (to - from)) * 100;
    const y = 100 - ((value - bottom) / (top - bottom || 1)) * 100;
    const place = `${+x.toFixed(2)} ${+y.toFixed(2)}`;
    // "h0" makes a lone sample a dot.
    return (pauses[index - 1] ?? Infinity) > usual * GAP ? `M${place}h0` : `L${place}`;
  });
  return { path: path.join(""), top, span: to - from };
}
