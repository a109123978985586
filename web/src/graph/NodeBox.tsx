import type { KeyboardEvent } from "react";

import { StateIcon, stateTone } from "../ui/State";
import { type GraphNode, tally } from "./fold";
import { nodePath } from "./geometry";
import type { Box } from "./layout";

/** The width of one character of a node's name, which is set in a monospaced font. */
const CHARACTER = 7.8;
const MARGINS = 54;
const LONGEST = 28;

export const nodeWidth = ({ label, members }: GraphNode) =>
  Math.max(
    members.length > 1 ? 184 : 156,
    Math.ceil(Math.min(label.length, LONGEST) * CHARACTER) + MARGINS,
  );

const shorten = (text: string, most: number) =>
  text.length <= most ? text : `${text.slice(0, most - 9)}…${text.slice(-8)}`;

interface Props {
  node: GraphNode;
  box: Box;
  joints: { mortise: boolean; tenon: boolean };
  /** The step that it is at, if it is being worked on. */
  step: string | undefined;
  selected: boolean;
  tabbable: boolean;
  onSelect: () => void;
  onFocus: () => void;
  onKeyDown: (event: KeyboardEvent) => void;
}

export function NodeBox({
  node,
  box,
  joints,
  step,
  selected,
  tabbable,
  onSelect,
  onFocus,
  onKeyDown,
}: Props) {
  const states = tally(node.members);
  const { state, count } = states[0] ?? { state: "pending", count: 0 };
  const type = node.members[0]?.type ?? "";
  const many = node.members.length > 1;
  const doing = state === "working" && step ? (step === "ready" ? "probing" : step) : state;
  const caption = many ? `${count} of ${node.members.length} ${state}` : doing;
  const outline = nodePath(box, joints);
  const room = Math.floor((box.width - 30) / 6.2) - caption.length - 3;
  return (
    <g
      className="node"
      data-id={node.id}
      data-state={state}
      data-tone={stateTone(state)}
      transform={`translate(${box.x} ${box.y})`}
      role="button"
      aria-label={`${node.label}, ${type}, ${many ? caption : state}`}
      aria-pressed={selected}
      tabIndex={tabbable ? 0 : -1}
      onClick={onSelect}
      onFocus={onFocus}
      onKeyDown={onKeyDown}
    >
      <title>{`${node.label} (${type})`}</title>
      {many && <path className="stack" d={outline} transform="translate(4 5)" />}
      <path className="outline" d={outline} />
      <StateIcon state={state} x={16} y={12} size={16} />
      <text className="name" x={38} y={24.5}>
        {shorten(node.label, LONGEST)}
      </text>
      <text className="caption" x={17} y={44}>
        <tspan>{caption}</tspan> ·{" "}
        {type.length > room ? `${type.slice(0, Math.max(room - 1, 1))}…` : type}
      </text>
    </g>
  );
}
