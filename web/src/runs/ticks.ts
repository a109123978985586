const SECOND = 1000;
const MINUTE = 60 * SECOND;
const STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 10, 15, 30, 60].map((n) => n * MINUTE),
];
const MOST = 5;

/** A few round times from zero to below `total`, all in milliseconds. */
export function ticks(total: number) {
  const hours = Math.ceil(total / MOST / (60 * MINUTE)) * 60 * MINUTE;
  const step = STEPS.find((it) => total / it <= MOST) ?? hours;
  return Array.from({ length: Math.ceil(total / step) }, (_, at) => at * step);
}
