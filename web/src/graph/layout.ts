/** Places a graph's nodes. Dagre arranges each connected part, and the parts are set in rows. */

import { Graph, type GraphLabel, graphlib, layout as arrange, type Point } from "@dagrejs/dagre";

export interface Shape {
  direction: "LR" | "TB";
  nodes: { id: string; width: number; height: number; needs: string[] }[];
}

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Layout {
  direction: Shape["direction"];
  width: number;
  height: number;
  boxes: Map<string, Box>;
  /** `via` holds the bends between the two nodes. */
  edges: { from: string; to: string; via: Point[] }[];
}

const GAP = 24;
const ROW_WIDTH = { LR: 1150, TB: 340 };

function toGraph(nodes: Shape["nodes"]) {
  const graph = new Graph<GraphLabel, object, object>();
  // Dagre keys plain objects by node, where a resource named `constructor` would collide.
  for (const { id, width, height } of nodes) graph.setNode(`:${id}`, { width, height });
  for (const { id, needs } of nodes)
    for (const need of needs) graph.setEdge(`:${need}`, `:${id}`, {});
  return graph;
}

/** Drops each edge that a longer path implies. One at a time, so that a cycle stays connected. */
function withoutShortcuts(nodes: Shape["nodes"]) {
  const needs = new Map(nodes.map((node) => [node.id, new Set(node.needs)]));
  const reaches = (from: string, to: string) => {
    const found = new Set([from]);
    for (const id of found) for (const next of needs.get(id) ?? []) found.add(next);
    return found.has(to);
  };
  for (const [id, own] of needs) {
    for (const need of [...own]) {
      own.delete(need);
      if (!reaches(id, need)) own.add(need);
    }
  }
  return nodes.map((node) => ({ ...node, needs: [...(needs.get(node.id) ?? [])] }));
}

export function layout({ direction, nodes }: Shape): Layout {
  const result: Layout = { direction, width: 0, height: 0, boxes: new Map(), edges: [] };
  const byKey = new Map(withoutShortcuts(nodes).map((node) => [`:${node.id}`, node]));
  const parts = graphlib.alg.components(toGraph(nodes)).sort((a, b) => b.length - a.length);
  let [left, top] = [0, 0];

  for (const keys of parts) {
    const graph = toGraph(keys.toReversed().flatMap((key) => byKey.get(key) ?? []));
    // The default ranker gives the shortest edges, but takes seconds on a large part.
    const ranker = keys.length > 250 ? "tight-tree" : "network-simplex";
    graph.setGraph({ rankdir: direction, ranker, nodesep: GAP, edgesep: 10, ranksep: 52 });
    arrange(graph);
    const { width = 0, height = 0 } = graph.graph();
    if (left > 0 && left + width > Math.max(ROW_WIDTH[direction], result.width)) {
      [left, top] = [0, result.height + GAP];
    }
    for (const key of keys) {
      const { x, y, width, height } = graph.node(key) as Box;
      result.boxes.set(key.slice(1), {
        x: left + x - width / 2,
        y: top + y - height / 2,
        width,
        height,
      });
    }
    for (const edge of graph.edges()) {
      const { points } = graph.edge(edge) as { points: Point[] };
      // Dagre gives a point for each rank that an edge crosses, and one for each gap between ranks.
      const via = points.slice(1, -1).filter((_, at) => at % 2 === 1);
      result.edges.push({
        from: edge.v.slice(1),
        to: edge.w.slice(1),
        via: via.map(({ x, y }) => ({ x: left + x, y: top + y })),
      });
    }
    result.width = Math.max(result.width, left + width);
    result.height = Math.max(result.height, top + height);
    left += width + GAP;
  }
  return result;
}
