import { useState } from "react";

import type { Run } from "../api/types";
import { Choice } from "../ui/Choice";
import { count, duration } from "../ui/format";
import { StateIcon, stateTone } from "../ui/State";
import { useNow } from "../ui/Time";
import { useShowMore } from "../ui/useShowMore";
import type { Lane, RunRecord, Span } from "./record";
import { ticks } from "./ticks";

interface Props {
  run: Run;
  record: RunRecord;
  critical: Span[];
  lane: Lane;
  span: Span | undefined;
  onSelect: (resource: string, span?: Span) => void;
}

const VIEWS = ["All", "Critical path"] as const;

export function Timeline({
  run,
  record,
  critical,
  lane: chosen,
  span: chosenSpan,
  onSelect,
}: Props) {
  const live = run.status === "running" && !record.ended;
  const now = useNow(live ? 200 : null);
  const start = Date.parse(run.started);
  const end = live ? Math.max(now, record.latest) : record.latest;
  const total = Math.max(end - start, 1);
  const percent = (ms: number) => `${(100 * ms) / total}%`;
  const took = (span: Span) => (span.end?.at ?? end) - span.start.at;

  const [view, setView] = useState<(typeof VIEWS)[number]>("All");
  const onPath = new Set(critical);
  const began = (lane: Lane) => lane.spans[0]?.start.event ?? Number.MAX_SAFE_INTEGER;
  const lanes = [...record.lanes.values()]
    .filter((lane) => view === "All" || lane.spans.some((span) => onPath.has(span)))
    .sort((a, b) => began(a) - began(b));
  const [shown, more] = useShowMore(lanes, 150);
  const marks = ticks(total);

  return (
    <section className="card timeline" aria-label="Timeline">
      <header>
        <h2>Timeline</h2>
        {critical.length > 0 && (
          <Choice label="Resources to show" options={VIEWS} value={view} onChange={setView} />
        )}
      </header>
      <div className="lane axis" aria-hidden>
        <span />
        <div className="track">
          {marks
            .filter((ms) => ms < total * 0.9)
            .map((ms) => (
              <span key={ms} style={{ left: percent(ms) }}>
                {ms === 0 ? "0" : duration(ms)}
              </span>
            ))}
        </div>
      </div>
      <div className="lanes">
        {shown.map((lane) => (
          <div className="lane" key={lane.name} data-chosen={lane.name === chosen.name}>
            <button
              title={lane.name}
              aria-label={`${lane.name}, ${lane.state}`}
              aria-pressed={lane.name === chosen.name}
              onClick={() => onSelect(lane.name)}
            >
              <StateIcon state={lane.state} />
              <span>{lane.name}</span>
            </button>
            {/* The log's own buttons give the keyboard and screen readers the same steps. */}
            <div className="track" aria-hidden>
              {marks.map((ms) => (
                <i key={ms} style={{ left: percent(ms) }} />
              ))}
              {lane.spans.length === 0 && (
                <em>{lane.blockedBy ? `blocked by ${lane.blockedBy}` : lane.state}</em>
              )}
              {lane.spans.map((span) => (
                <div
                  key={span.start.event}
                  className="bar"
                  data-tone={stateTone(span.state)}
                  data-critical={onPath.has(span)}
                  data-chosen={span === chosenSpan}
                  title={`${span.step}: ${duration(took(span))}, ${span.state}`}
                  style={{ left: percent(span.start.at - start), width: percent(took(span)) }}
                  onClick={() => onSelect(lane.name, span)}
                >
                  <span>{span.step}</span>
                </div>
              ))}
            </div>
          </div>
        ))}
        {more}
      </div>
      {critical.length > 0 && (
        <footer>
          <p>
            <i className="key" /> <strong>Critical path:</strong>{" "}
            <span className="muted">
              {count(critical.length, "step")},{" "}
              {duration(critical.reduce((sum, span) => sum + took(span), 0))} of {duration(total)}
            </span>
          </p>
          <p className="chain">{[...new Set(critical.map((span) => span.resource))].join(" → ")}</p>
        </footer>
      )}
    </section>
  );
}
