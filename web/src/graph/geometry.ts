/** The outlines of nodes and edges, and the way from one node to the next by keyboard. */

import type { Box, Layout } from "./layout";

export const NODE_HEIGHT = 56;
const JOINT = 7;
const HALF_JOINT = 9;
const CORNER = 7;

interface Joints {
  mortise: boolean;
  tenon: boolean;
}

/** A node has a mortise on its left if it is built on something, and a tenon on its right if something is built on it. */
export function nodePath({ width, height }: Box, { mortise, tenon }: Joints) {
  const corner = (x: number, y: number) => `a${CORNER} ${CORNER} 0 0 1 ${x * CORNER} ${y * CORNER}`;
  const middle = height / 2;
  return [
    `M${CORNER} 0H${width - CORNER}${corner(1, 1)}`,
    tenon ? `V${middle - HALF_JOINT}h${JOINT}v${2 * HALF_JOINT}h${-JOINT}` : "",
    `V${height - CORNER}${corner(-1, 1)}H${CORNER}${corner(-1, -1)}`,
    mortise ? `V${middle + HALF_JOINT}h${JOINT}v${-2 * HALF_JOINT}h${-JOINT}` : "",
    `V${CORNER}${corner(1, -1)}Z`,
  ].join("");
}

export function edgePath({ direction, boxes }: Layout, { from, to, via }: Layout["edges"][number]) {
  const [a, b] = [boxes.get(from), boxes.get(to)];
  if (!a || !b) return "";
  const across = direction === "LR";
  const start = across
    ? { x: a.x + a.width + JOINT, y: a.y + a.height / 2 }
    : { x: a.x + a.width / 2, y: a.y + a.height };
  const end = across
    ? { x: b.x + JOINT - 1, y: b.y + b.height / 2 }
    : { x: b.x + b.width / 2, y: b.y - 1 };
  // An edge runs straight past each rank that it crosses, and bends only in the gaps.
  const reach =
    ((across ? Math.min(a.width, b.width) : a.height) / 2) *
    (end[across ? "x" : "y"] < start[across ? "x" : "y"] ? -1 : 1);
  const bends = via.flatMap(({ x, y }) =>
    across
      ? [
          { x: x - reach, y },
          { x: x + reach, y },
        ]
      : [
          { x, y: y - reach },
          { x, y: y + reach },
        ],
  );
  const approach = across ? { ...end, x: end.x - JOINT - 3 } : { ...end, y: end.y - 7 };

  let last = start;
  let path = `M${start.x} ${start.y}`;
  for (const next of [...bends, approach, end]) {
    const [x, y] = [(last.x + next.x) / 2, (last.y + next.y) / 2];
    path += across ? `C${x} ${last.y} ${x} ${next.y}` : `C${last.x} ${y} ${next.x} ${y}`;
    path += ` ${next.x} ${next.y}`;
    last = next;
  }
  return path;
}

const ARROWS: Partial<Record<string, [number, number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** The nearest node in an arrow key's direction, favouring those straight ahead. */
export function neighbour(boxes: Layout["boxes"], id: string, key: string) {
  const [from, arrow] = [boxes.get(id), ARROWS[key]];
  if (!from || !arrow) return undefined;
  let best: { id?: string; cost: number } = { cost: Infinity };
  for (const [other, box] of boxes) {
    const dx = box.x + box.width / 2 - (from.x + from.width / 2);
    const dy = box.y - from.y;
    const ahead = dx * arrow[0] + dy * arrow[1];
    const cost = ahead + 2 * Math.abs(dx * arrow[1] + dy * arrow[0]);
    if (ahead > 1 && cost < best.cost) best = { id: other, cost };
  }
  return best.id;
}
