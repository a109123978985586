import { memo, useLayoutEffect, useRef } from "react";

import { count, duration } from "../ui/format";
import { Prose } from "../ui/Prose";
import { Badge, StateIcon } from "../ui/State";
import { CopyButton } from "../ui/Values";
import type { Lane, LogLine, Span } from "./record";

interface Props {
  lane: Lane;
  span: Span | undefined;
  onSelect: (span: Span) => void;
}

export function StepLog({ lane, span, onSelect }: Props) {
  return (
    <section className="card step-log" aria-label="Step log">
      <header>
        <div className="row">
          <h2 className="mono">{lane.name}</h2>
          <span className="muted">
            {lane.action} {lane.type}
          </span>
        </div>
        <div className="row">
          <Badge state={lane.state} />
          {span && span.lines.length > 0 && (
            <CopyButton what="the log" text={span.lines.map((line) => line.text).join("\n")} />
          )}
        </div>
      </header>
      {span ? (
        <>
          <div className="steps" role="group" aria-label="Steps">
            {lane.spans.map((it) => (
              <button key={it.start.event} aria-pressed={it === span} onClick={() => onSelect(it)}>
                <StateIcon state={it.state} aria-label={it.state} />
                {it.step}{" "}
                {it.end && <span className="muted">{duration(it.end.at - it.start.at)}</span>}
              </button>
            ))}
          </div>
          <Lines key={span.start.event} span={span} />
        </>
      ) : (
        <p className="body muted">
          <Prose
            text={
              lane.error ??
              (lane.blockedBy
                ? `It did not start, because \`${lane.blockedBy}\` failed.`
                : "No step has run.")
            }
          />
        </p>
      )}
    </section>
  );
}

/** It follows the end of the log until the reader scrolls away from there. */
function Lines({ span }: { span: Span }) {
  const box = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [span.lines]);
  return (
    <div
      className="log"
      role="log"
      aria-label={`Log of ${span.step}`}
      tabIndex={0}
      ref={box}
      onScroll={({ currentTarget: it }) => {
        following.current = it.scrollHeight - it.scrollTop - it.clientHeight < 24;
      }}
    >
      {span.dropped > 0 && (
        <p data-kind="waiting">
          <span />
          <span>
            {count(span.dropped, "earlier line")} left out. <code>mortise events</code> has them
            all.
          </span>
        </p>
      )}
      {span.lines.length === 0 && (
        <p data-kind="waiting">
          <span />
          <span>{span.end ? "This step wrote nothing." : "Nothing written yet."}</span>
        </p>
      )}
      {span.lines.map((line) => (
        <Line key={line.event} line={line} since={span.start.at} />
      ))}
    </div>
  );
}

const Line = memo(function Line({ line, since }: { line: LogLine; since: number }) {
  return (
    <p data-kind={line.kind}>
      <span aria-hidden>{((line.at - since) / 1000).toFixed(2)}</span>
      <span>{line.text}</span>
    </p>
  );
});
