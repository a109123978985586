import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";

import * as queries from "../api/queries";
import type { RevisionInfo, Run } from "../api/types";
import { runPath } from "../paths";
import { PlanButton } from "../plans/PlanButton";
import { GOALS } from "../runs/goals";
import { useMayDeploy } from "../session/session";
import { Loaded } from "../ui/Loaded";
import { Badge } from "../ui/State";
import { Table } from "../ui/Table";
import { Ago, Elapsed } from "../ui/Time";
import { useShowMore } from "../ui/useShowMore";
import { Values } from "../ui/Values";
import { useDeployment } from "./context";

export function HistoryTab() {
  const query = useQuery(queries.history(useDeployment().status.name));
  return (
    <Loaded query={query}>
      {({ runs, revisions }) => (
        <>
          <Runs runs={runs.toReversed()} />
          {revisions.length > 0 && <Revisions revisions={revisions.toReversed()} />}
        </>
      )}
    </Loaded>
  );
}

function Runs({ runs }: { runs: Run[] }) {
  const [shown, more] = useShowMore(runs, 20);
  return (
    <section className="card" aria-label="Runs">
      <header>
        <h2>Runs</h2>
      </header>
      <Table
        label="List of runs"
        columns={["Run", "Result", "Goal", "Revision", "By", "Started", "Took"]}
      >
        {shown.map((run) => (
          <tr key={run.number}>
            <td>
              <Link to={runPath(run.deployment, run.number)}>Run {run.number}</Link>
            </td>
            <td>
              <Badge state={run.status} />
            </td>
            <td>{GOALS[run.goal]}</td>
            <td>{run.revision}</td>
            <td>{run.who}</td>
            <td>
              <Ago at={run.started} />
            </td>
            <td>
              <Elapsed run={run} />
            </td>
          </tr>
        ))}
      </Table>
      {more}
    </section>
  );
}

function Revisions({ revisions }: { revisions: RevisionInfo[] }) {
  const { status, planner } = useDeployment();
  const mayRollBack = useMayDeploy() && status.status !== "running";
  const [shown, more] = useShowMore(revisions, 10);
  return (
    <section className="card" aria-label="Revisions">
      <header>
        <h2>Revisions</h2>
      </header>
      {shown.map((it) => (
        <div className="revision" key={it.number}>
          <div className="row spread">
            <div className="row">
              <h3>Revision {it.number}</h3>
              {it.current && <span className="tag">current</span>}
              {!it.applied && <span className="tag">never fully applied</span>}
              <span className="muted">
                {it.entry} on {it.target}, <Ago at={it.created} />
              </span>
            </div>
            {mayRollBack && !it.current && (
              <PlanButton
                planner={planner}
                request={{ goal: "rollback", revision: it.number }}
                look="small"
              >
                Roll back to {it.number}
              </PlanButton>
            )}
          </div>
          {Object.keys(it.inputs).length > 0 && (
            <details>
              <summary>Inputs</summary>
              <Values of={it.inputs} />
            </details>
          )}
        </div>
      ))}
      {more}
    </section>
  );
}
