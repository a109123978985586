import { expect, test } from "vitest";

import { duration, splitAtFault } from "./format";

test("a duration never rounds up to a whole of the next unit", () => {
  expect([12, 999.7, 59_990, 119_700, 3_599_900].map(duration)).toEqual([
    "12 ms",
    "1 s",
    "1 min",
    "2 min",
    "1 h",
  ]);
});

test("a fault is found by characters, after one that takes two code units", () => {
  expect(splitAtFault("🍷: valeu!", 4, 5)).toEqual(["🍷: ", "valeu", "!"]);
});
