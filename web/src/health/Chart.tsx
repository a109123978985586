import type { Series } from "../api/types";
import { duration } from "../ui/format";
import { amount, plot } from "./scale";

export function Chart({ series }: { series: Series }) {
  const { metric, points } = series;
  const { path, top, span } = plot(series);
  const values = points.map((it) => it.value);
  const say = (value: number) => amount(metric, value);
  const range = `${say(Math.min(...values))} to ${say(Math.max(...values))}`;
  return (
    <figure className="chart">
      <figcaption className="row spread">
        <span className="mono">{metric}</span>
        <strong>{say(values.at(-1) ?? 0)}</strong>
      </figcaption>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label={`${metric}, from ${range}`}
      >
        <path d={path} />
      </svg>
      <div className="row spread muted">
        <span>last {duration(span)}</span>
        <span>top is {say(top)}</span>
      </div>
    </figure>
  );
}
