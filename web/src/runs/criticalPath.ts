import { allSpans, type Moment, type RunRecord, type Span } from "./record";

type Ended = Span & { end: Moment };

/** A longer pause than this before a step means that it waited for something undeclared. */
const HANDOVER_MS = 250;

/**
 * The chain of steps that decided how long the run took, or that led to its first failure.
 *
 * It walks back from the end. What held a step up is the last to end before it among its own
 * resource's steps and its neighbours', in both directions since deleting goes backwards. Rolling
 * batches and phases are in no outline, but the engine starts a step as soon as it may, so after
 * an unexplained pause the cause is whatever ended last.
 */
export function criticalPath(record: RunRecord): Span[] {
  const spans = allSpans(record).filter((span): span is Ended => span.end !== undefined);
  spans.sort((a, b) => a.end.event - b.end.event);
  const needs = (a: Span, b: Span) =>
    record.lanes.get(a.resource)?.dependsOn.includes(b.resource) ?? false;

  const heldUp = (span: Span) => {
    const earlier = (it: Ended) => it.end.event < span.start.event;
    const related = spans.findLast(
      (it) => earlier(it) && (it.resource === span.resource || needs(span, it) || needs(it, span)),
    );
    const since = related?.end.at ?? began;
    return span.start.at - since > HANDOVER_MS ? spans.findLast(earlier) : related;
  };

  const began = spans.reduce((first, span) => Math.min(first, span.start.at), Infinity);
  const path: Span[] = [];
  let span = spans.find((it) => it.state === "failed") ?? spans.at(-1);
  for (; span; span = heldUp(span)) path.push(span);
  return path.reverse();
}
