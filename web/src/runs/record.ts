/** What has happened in a run, as a pure function of its events. */

import type { Action, Outline, RunEvent } from "../api/types";
import { plainText } from "../ui/format";

/** Events may share a time, but never a number. */
export interface Moment {
  at: number;
  event: number;
}

export interface LogLine {
  event: number;
  at: number;
  kind: "log" | "waiting" | "retrying" | "error";
  text: string;
}

export interface Span {
  resource: string;
  step: string;
  state: "working" | "succeeded" | "failed" | "unfinished";
  start: Moment;
  end?: Moment;
  lines: LogLine[];
  /** How many early lines were let go, to bound the memory that a noisy script takes. */
  dropped: number;
}

export interface Lane {
  name: string;
  type: string;
  action?: Action;
  dependsOn: string[];
  state: "pending" | "working" | "succeeded" | "failed" | "blocked" | "unfinished";
  blockedBy?: string;
  error?: string;
  spans: Span[];
}

export interface RunRecord {
  lanes: ReadonlyMap<string, Lane>;
  ended: boolean;
  /** The time of the latest event. */
  latest: number;
}

export const NOTHING_YET: RunRecord = { lanes: new Map(), ended: false, latest: 0 };
export const KEPT_LINES = 5000;

const newLane = (name: string, outline?: Outline): Lane => ({
  name,
  type: outline?.type ?? "",
  action: outline?.action,
  dependsOn: outline?.depends_on ?? [],
  state: "pending",
  spans: [],
});

/** Leaves `record` as it was. The start of a later run begins a new record. */
export function advance(record: RunRecord, events: RunEvent[]): RunRecord {
  const lanes = new Map(record.lanes);
  const copied = new Set<Lane>();
  let { ended, latest } = record;

  const edit = (name: string) => {
    const old = lanes.get(name) ?? newLane(name);
    if (copied.has(old)) return old;
    const lane = { ...old, spans: old.spans.map((span) => ({ ...span, lines: [...span.lines] })) };
    copied.add(lane);
    lanes.set(name, lane);
    return lane;
  };

  for (const event of events) {
    // It may come long after the run has ended.
    if (event.kind === "policy_decided") continue;
    const now = { at: Date.parse(event.at), event: event.number };
    latest = now.at;
    if (event.kind === "run_started") {
      ended = false;
      lanes.clear();
      // A replacement may be listed twice: for its new object, and then for its old one.
      for (const outline of event.resources) {
        if (!lanes.has(outline.name)) lanes.set(outline.name, newLane(outline.name, outline));
      }
    } else if (event.kind === "run_ended") {
      ended = true;
      for (const { name, state, spans } of lanes.values()) {
        if (state === "working" || spans.some((span) => !span.end)) cutOff(edit(name), now);
      }
    } else if ("resource" in event) {
      apply(edit(event.resource), event, now);
    }
  }

  for (const span of [...copied].flatMap((lane) => lane.spans)) {
    span.dropped += span.lines.splice(0, Math.max(0, span.lines.length - KEPT_LINES)).length;
  }
  return { lanes, ended, latest };
}

function cutOff(lane: Lane, now: Moment) {
  if (lane.state === "working") lane.state = "unfinished";
  for (const span of lane.spans) if (!span.end) close(span, "unfinished", now);
}

function close(span: Span, state: Span["state"], now: Moment) {
  span.state = state;
  span.end = now;
}

function apply(lane: Lane, event: Extract<RunEvent, { resource: string }>, now: Moment) {
  const begin = (step: string) => {
    const span: Span = {
      resource: lane.name,
      step,
      state: "working",
      start: now,
      lines: [],
      dropped: 0,
    };
    lane.spans.push(span);
    lane.state = "working";
    return span;
  };
  const open = (step: string) =>
    lane.spans.findLast((span) => span.step === step && !span.end) ?? begin(step);
  const say = (step: string, kind: LogLine["kind"], text: string) => {
    const span = lane.spans.findLast((it) => it.step === step) ?? begin(step);
    span.lines.push({ ...now, kind, text: plainText(text) });
  };

  switch (event.kind) {
    case "step_started":
      open(event.step);
      break;
    case "log":
      say(event.step, "log", event.line);
      break;
    case "waiting":
      say(event.step, "waiting", `waiting for ${event.why}`);
      break;
    case "retrying":
      say(event.step, "retrying", `retrying: ${event.cause}`);
      break;
    case "step_done":
      close(open(event.step), "succeeded", now);
      break;
    case "resource_done":
      lane.state = "succeeded";
      break;
    case "resource_failed":
      if (event.step !== null) {
        close(open(event.step), "failed", now);
        say(event.step, "error", event.error.message);
      }
      lane.state = "failed";
      lane.error = event.error.message;
      break;
    case "resource_blocked":
      lane.state = "blocked";
      lane.blockedBy = event.by;
      break;
  }
}

export const allSpans = (record: RunRecord) =>
  [...record.lanes.values()].flatMap((lane) => lane.spans);

export const currentStep = (lane: Lane | undefined) => lane?.spans.findLast((span) => !span.end);
