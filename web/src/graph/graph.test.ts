import { expect, test } from "vitest";

import type { ResourceStatus } from "../api/types";
import { type GraphNode, tally, toNodes } from "./fold";
import { layout } from "./layout";

const resource = (name: string, depends_on: string[] = [], status = "ready") =>
  ({ name, type: "value", depends_on, status }) as ResourceStatus;
const many = <T>(length: number, make: (n: number) => T) =>
  Array.from({ length }, (_, n) => make(n));
const place = (nodes: GraphNode[]) =>
  layout({ direction: "LR", nodes: nodes.map((it) => ({ ...it, width: 150, height: 50 })) });

test("members of a count fold into one node, whose first state is its worst", () => {
  const hosts = many(3, (n) => resource(`host[${n}]`));
  const apps = many(3, (n) =>
    resource(`app["a]${n}"]`, [`host[${n}]`], n === 2 ? "failed" : "ready"),
  );
  const [app, host] = toNodes([...hosts, ...apps], true);
  expect([app?.label, host?.label, app?.needs]).toEqual(["app[*]", "host[*]", [host?.id]]);
  expect(tally(app?.members ?? [])[0]).toEqual({ state: "failed", count: 1 });
});

test("resources with the same type and neighbours fold, and one that something uses stays apart", () => {
  const nodes = toNodes(
    [resource("base"), ...many(20, (n) => resource(`r${n}`, ["base"])), resource("top", ["r7"])],
    true,
  );
  expect(nodes.map((it) => [it.label, it.members.length])).toEqual([
    ["base", 1],
    ["r0, …", 19],
    ["r7", 1],
    ["top", 1],
  ]);
});

test("a replaced object and its successor are two nodes", () => {
  const nodes = toNodes(
    [resource("a", [], "replaced"), resource("a"), resource("b", ["a", "absent"])],
    false,
  );
  expect(nodes.map(({ id, needs }) => [id, needs])).toEqual([
    ["a", []],
    ["a (old)", []],
    ["b", ["a"]],
  ]);
});

test("no two nodes overlap, with cycles, loose nodes and names that objects have", () => {
  const tree = many(200, (n) => resource(`n${n}`, n > 0 ? [`n${n >> 2}`] : []));
  const odd = [resource("constructor", ["__proto__"]), resource("__proto__", ["constructor"])];
  const boxes = [
    ...place(
      toNodes([...tree, ...odd, ...many(50, (n) => resource(`loose${n}`))], false),
    ).boxes.values(),
  ];
  expect(boxes.filter(({ x, y }) => x >= 0 && y >= 0)).toHaveLength(252);
  expect(
    boxes.filter((a) =>
      boxes.some((b) => a !== b && Math.abs(a.x - b.x) < 150 && Math.abs(a.y - b.y) < 50),
    ),
  ).toEqual([]);
});

test("unconnected resources fill rows rather than one column", () => {
  const { width, height } = place(
    toNodes(
      many(30, (n) => resource(`r${n}`)),
      false,
    ),
  );
  expect(width).toBeGreaterThan(height);
});

test("an edge that a longer path implies is not drawn", () => {
  const { edges } = place(
    toNodes([resource("a"), resource("b", ["a"]), resource("c", ["a", "b"])], false),
  );
  expect(edges.map(({ from, to }) => from + to).sort()).toEqual(["ab", "bc"]);
});
