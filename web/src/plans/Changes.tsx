import { ChevronRight } from "lucide-react";

import type { Action, Plan, PlannedChange } from "../api/types";
import { Empty } from "../ui/Empty";
import { Prose } from "../ui/Prose";
import type { Tone } from "../ui/State";
import { useShowMore } from "../ui/useShowMore";
import { PropertyDiff } from "./PropertyDiff";

const ACTIONS: Record<Action, { sign: string; tone: Tone }> = {
  create: { sign: "+", tone: "good" },
  update: { sign: "~", tone: "busy" },
  restart: { sign: "~", tone: "warn" },
  replace: { sign: "±", tone: "bad" },
  delete: { sign: "−", tone: "bad" },
  finish: { sign: "»", tone: "busy" },
  act: { sign: "!", tone: "busy" },
  forget: { sign: "−", tone: "idle" },
  keep: { sign: "=", tone: "idle" },
};

/** With more changes than this, each starts closed. */
const OPEN_UP_TO = 25;

export function Totals({ plan }: { plan: Plan }) {
  return (
    <div className="row">
      {Object.entries(ACTIONS).map(([action, { sign, tone }]) => {
        const n = plan.changes.filter((it) => it.action === action).length;
        return (
          n > 0 && (
            <span key={action} className="badge" data-tone={tone}>
              {sign} {n} to {action}
            </span>
          )
        );
      })}
      <span className="muted">{plan.unchanged} unchanged</span>
    </div>
  );
}

export function Changes({ changes }: { changes: PlannedChange[] }) {
  const [shown, more] = useShowMore(changes, 100);
  if (changes.length === 0) return <Empty title="No resource would change" />;
  return (
    <section className="card changes" aria-label="Changes">
      {shown.map((change, at) =>
        change.properties.length === 0 ? (
          <div key={at}>
            <div className="heading">
              <Heading change={change} />
            </div>
          </div>
        ) : (
          <details key={at} open={changes.length <= OPEN_UP_TO}>
            <summary className="heading">
              <Heading change={change} />
              <ChevronRight />
            </summary>
            <PropertyDiff properties={change.properties} />
          </details>
        ),
      )}
      {more}
    </section>
  );
}

function Heading({ change }: { change: PlannedChange }) {
  const { sign, tone } = ACTIONS[change.action];
  const notes = [
    change.reason,
    change.renamed_from && `was \`${change.renamed_from}\``,
    change.import && `adopts \`${change.import}\``,
  ];
  return (
    <>
      <span className="badge" data-tone={tone}>
        {sign} {change.action}
      </span>
      <strong className="mono">{change.resource}</strong>
      <span className="muted">
        <Prose text={[change.type, ...notes].filter(Boolean).join(" · ")} />
      </span>
    </>
  );
}
