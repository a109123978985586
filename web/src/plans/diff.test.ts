import { expect, test } from "vitest";

import { diffProperty } from "./diff";

const diff = (before: unknown, after: unknown) =>
  diffProperty({ property: "p", before, after, effect: null }).map(({ sign, text }) => sign + text);

test("only the changed entry of a map is marked", () => {
  expect(diff({ a: 1, b: 2 }, { a: 1, b: 3 })).toEqual([" p:", "   a: 1", "−  b: 2", "+  b: 3"]);
});

test("a new property is only added, even if it is false", () => {
  expect(diff(null, false)).toEqual(["+p: false"]);
});

test("a number that becomes a string is seen to change", () => {
  expect(diff(80, "80")).toEqual(["−p: 80", '+p: "80"']);
});

test("a secret that changed is marked although both sides read the same", () => {
  expect(diff("(secret)", "(secret)")).toEqual(["~p: (secret)"]);
});
