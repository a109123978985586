import "./graph.css";

import { Maximize, Minus, Plus } from "lucide-react";
import {
  type KeyboardEvent,
  type PointerEvent,
  useEffectEvent,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { flushSync } from "react-dom";

import { currentStep, type RunRecord } from "../runs/record";
import { Loaded } from "../ui/Loaded";
import type { GraphNode } from "./fold";
import { edgePath, neighbour, NODE_HEIGHT } from "./geometry";
import type { Layout } from "./layout";
import { NodeBox, nodeWidth } from "./NodeBox";
import { useLayout } from "./useLayout";

interface Props {
  nodes: GraphNode[];
  record: RunRecord;
  selected: string | undefined;
  onSelect: (id: string) => void;
}

const PADDING = 28;
const NARROW = 640;
/** The graph first shrinks to fit, but only as far as its names can be read. */
const LEGIBLE = 0.6;

export function Graph(props: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(innerWidth);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setWidth(entry.contentRect.width));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  const layout = useLayout({
    direction: width < NARROW ? "TB" : "LR",
    nodes: props.nodes.map((node) => ({
      id: node.id,
      width: nodeWidth(node),
      height: NODE_HEIGHT,
      needs: node.needs,
    })),
  });
  return (
    <div className="graph" ref={frame}>
      <Loaded query={layout}>
        {(found) => <Drawing {...props} layout={found} room={width} />}
      </Loaded>
    </div>
  );
}

function Drawing({
  nodes,
  record,
  selected,
  onSelect,
  layout,
  room,
}: Props & { layout: Layout; room: number }) {
  const pane = useRef<HTMLDivElement>(null);
  const [zoom, setZoom] = useState<number>();
  const [focused, setFocused] = useState<string>();
  const [width, height] = [layout.width + 2 * PADDING, layout.height + 2 * PADDING];
  const fitsAcross = Math.min(1, (room - 1) / width);
  const scale = zoom ?? Math.max(LEGIBLE, fitsAcross);

  const centre = (x: number, y: number) =>
    pane.current?.scrollTo(x - pane.current.clientWidth / 2, y - pane.current.clientHeight / 2);

  const placed = nodes.flatMap((node) => {
    const box = layout.boxes.get(node.id);
    return box ? [{ node, box }] : [];
  });
  const across = layout.direction === "LR";
  const [first] = placed.toSorted((a, b) => (across ? a.box.x - b.box.x : a.box.y - b.box.y));
  const tabStop = (placed.find(({ node }) => node.id === focused) ?? first)?.node.id;
  const used = new Set(layout.edges.map((edge) => edge.from));
  const working = new Set(
    nodes
      .filter((node) => node.members.some((it) => it.status === "working"))
      .map((node) => node.id),
  );

  // A drawing larger than its pane opens on what needs attention, or else on where it begins.
  const showStart = useEffectEvent(() => {
    const inState = (state: string) =>
      placed.find(({ node }) => node.members.some((it) => it.status === state));
    const box = (inState("failed") ?? inState("working") ?? first)?.box;
    if (box) centre((box.x + box.width / 2 + PADDING) * scale, (box.y + PADDING) * scale);
  });
  useLayoutEffect(() => showStart(), [layout]);

  const zoomTo = (next: number) => {
    if (!pane.current) return;
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = pane.current;
    flushSync(() => setZoom(next));
    centre(
      ((scrollLeft + clientWidth / 2) * next) / scale,
      ((scrollTop + clientHeight / 2) * next) / scale,
    );
  };

  const onKeyDown = (id: string, event: KeyboardEvent) => {
    const next = neighbour(layout.boxes, id, event.key);
    if (event.key === "Enter" || event.key === " ") onSelect(id);
    else if (next === undefined) return;
    else pane.current?.querySelector<SVGElement>(`[data-id="${CSS.escape(next)}"]`)?.focus();
    event.preventDefault();
  };
  const drag = ({ buttons, pointerType, movementX, movementY }: PointerEvent) => {
    if (pointerType === "mouse" && buttons === 1) pane.current?.scrollBy(-movementX, -movementY);
  };

  return (
    <>
      <div className="pane" ref={pane}>
        <svg
          role="group"
          aria-label="Dependency graph"
          width={width * scale}
          height={height * scale}
          viewBox={`${-PADDING} ${-PADDING} ${width} ${height}`}
          onPointerMove={drag}
        >
          <marker
            id="arrow"
            viewBox="0 0 6 6"
            refX="6"
            refY="3"
            markerWidth="6"
            markerHeight="6"
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 0L6 3L0 6Z" />
          </marker>
          {layout.edges.map((edge) => (
            <path
              key={JSON.stringify([edge.from, edge.to])}
              className="edge"
              d={edgePath(layout, edge)}
              markerEnd="url(#arrow)"
              data-near={edge.from === selected || edge.to === selected}
              data-working={working.has(edge.to)}
            />
          ))}
          {placed.map(({ node, box }) => (
            <NodeBox
              key={node.id}
              node={node}
              box={box}
              joints={{
                mortise: across && node.needs.length > 0,
                tenon: across && used.has(node.id),
              }}
              step={currentStep(record.lanes.get(node.id))?.step}
              selected={node.id === selected}
              tabbable={node.id === tabStop}
              onSelect={() => onSelect(node.id)}
              onFocus={() => setFocused(node.id)}
              onKeyDown={(event) => onKeyDown(node.id, event)}
            />
          ))}
        </svg>
      </div>
      <div className="zoom">
        <button
          className="button icon small"
          aria-label="Zoom out"
          onClick={() => zoomTo(Math.max(scale / 1.25, 0.02))}
        >
          <Minus />
        </button>
        <button
          className="button icon small"
          aria-label="Zoom in"
          onClick={() => zoomTo(Math.min(scale * 1.25, 2))}
        >
          <Plus />
        </button>
        <button
          className="button icon small"
          aria-label="Fit the whole graph"
          onClick={() =>
            zoomTo(Math.min(fitsAcross, ((pane.current?.clientHeight ?? height) + 1) / height))
          }
        >
          <Maximize />
        </button>
      </div>
    </>
  );
}
