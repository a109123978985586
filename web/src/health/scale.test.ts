import { expect, test } from "vitest";

import { amount, plot } from "./scale";

const series = (metric: string, ...samples: [number, number][]) => ({
  resource: "host",
  metric,
  points: samples.map(([seconds, value]) => ({
    at: new Date(seconds * 1000).toISOString(),
    value,
  })),
});

test("a share is drawn from 0 to 100, and anything else from 0 to its highest", () => {
  expect(plot(series("cpu", [0, 10], [10, 50])).path).toBe("M0 90h0L100 50");
  expect(plot(series("queue", [0, 10], [10, 50]))).toEqual({
    path: "M0 80h0L100 0",
    top: 50,
    span: 10_000,
  });
  expect([amount("cpu", 12.6), amount("queue", 1234.567)]).toEqual(["13%", "1,234.57"]);
});

test("a time when nobody looked is left blank, and one sample of zero is still drawn", () => {
  const { path } = plot(series("cpu", [0, 0], [10, 0], [20, 0], [100, 0]));
  expect(path).toBe("M0 100h0L10 100L20 100M100 100h0");
  expect(plot(series("queue", [0, 0])).path).toBe("M100 100h0");
});
