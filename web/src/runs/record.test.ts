import { expect, test } from "vitest";

import type { Diagnostic, RunEvent } from "../api/types";
import { criticalPath } from "./criticalPath";
import { advance, allSpans, KEPT_LINES, NOTHING_YET } from "./record";
import { ticks } from "./ticks";

type Timed = [number, object];

/** A run's events, from what each resource depends on and what happened when. */
function events(needs: Record<string, string[]>, ...happenings: Timed[]) {
  const resources = Object.entries(needs).map(([name, depends_on]) => ({ name, depends_on }));
  const all: Timed[] = [[0, { kind: "run_started", resources }], ...happenings];
  return all
    .sort(([a], [b]) => a - b)
    .map(
      ([ms, rest], at) =>
        ({ number: at + 1, run: 1, at: new Date(ms).toISOString(), ...rest }) as RunEvent,
    );
}

const started = (resource: string, at: number): Timed => [
  at,
  { kind: "step_started", resource, step: "create" },
];
const step = (resource: string, from: number, to: number): Timed[] => [
  started(resource, from),
  [to, { kind: "step_done", resource, step: "create" }],
];
const log = (line: string): Timed => [1, { kind: "log", resource: "a", step: "create", line }];
const path = (all: RunEvent[]) => criticalPath(advance(NOTHING_YET, all)).map((it) => it.resource);

test("the record is the same however its events are batched, and an earlier one is not touched", () => {
  const all = events(
    { a: [], b: ["a"] },
    ...step("a", 0, 5),
    log("one"),
    log("two"),
    ...step("b", 5, 9),
  );
  const early = advance(NOTHING_YET, all.slice(0, 3));
  const before = structuredClone(early);
  expect(advance(early, all.slice(3))).toEqual(advance(NOTHING_YET, all));
  expect(early).toEqual(before);
});

test("a step that its run's end cuts off is unfinished", () => {
  const record = advance(
    NOTHING_YET,
    events({ a: [] }, started("a", 0), [7, { kind: "run_ended" }]),
  );
  expect(allSpans(record)).toMatchObject([{ state: "unfinished", end: { at: 7 } }]);
});

test("a noisy step keeps its last lines, without terminal codes", () => {
  const noise = Array.from({ length: KEPT_LINES + 2 }, (_, n) => log(`\x1b[1;31m${n}\x1b[0m`));
  const [span] = allSpans(advance(NOTHING_YET, events({ a: [] }, started("a", 0), ...noise)));
  expect([span?.dropped, span?.lines.length, span?.lines[0]?.text]).toEqual([2, KEPT_LINES, "2"]);
});

test("an event of a kind from a later release is passed over", () => {
  const record = advance(
    NOTHING_YET,
    events({ a: [] }, [1, { kind: "novel", resource: "a" }], [2, { kind: "novel" }]),
  );
  expect([...record.lanes.values()]).toMatchObject([{ name: "a", state: "pending", spans: [] }]);
});

test("the critical path takes the slower dependency, and not a bystander that ended later", () => {
  const needs = { quick: [], slow: [], bystander: [], last: ["quick", "slow"] };
  expect(
    path(
      events(
        needs,
        ...step("quick", 0, 10),
        ...step("slow", 0, 900),
        ...step("bystander", 0, 901),
        ...step("last", 902, 1000),
      ),
    ),
  ).toEqual(["slow", "last"]);
});

test("the critical path of a teardown runs against the dependencies", () => {
  expect(
    path(events({ host: [], app: ["host"] }, ...step("app", 0, 50), ...step("host", 51, 60))),
  ).toEqual(["app", "host"]);
});

test("the critical path crosses from one rolling batch to the next", () => {
  expect(path(events({ a: [], b: [] }, ...step("a", 0, 2000), ...step("b", 2001, 4000)))).toEqual([
    "a",
    "b",
  ]);
});

test("the critical path of a failed run ends at its first failure", () => {
  const failed: Timed = [
    20,
    {
      kind: "resource_failed",
      resource: "b",
      step: "create",
      error: { message: "no" } as Diagnostic,
    },
  ];
  expect(
    path(
      events(
        { a: [], b: ["a"], c: [] },
        ...step("a", 0, 10),
        started("b", 11),
        failed,
        ...step("c", 0, 99),
      ),
    ),
  ).toEqual(["a", "b"]);
});

test("an axis has a few round marks at any scale", () => {
  expect(ticks(4200)).toEqual([0, 1000, 2000, 3000, 4000]);
  expect(ticks(1)).toEqual([0]);
  expect(ticks(50 * 3_600_000)).toHaveLength(5);
});
