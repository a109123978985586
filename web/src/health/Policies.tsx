import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";

import * as queries from "../api/queries";
import type { PolicyStatus, Verdict } from "../api/types";
import { useDeployment } from "../deployments/context";
import { runPath } from "../paths";
import { PlanButton } from "../plans/PlanButton";
import { useMayDeploy } from "../session/session";
import { Loaded } from "../ui/Loaded";
import { Prose } from "../ui/Prose";
import type { Tone } from "../ui/State";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { useShowMore } from "../ui/useShowMore";

const VERDICTS: Record<Verdict, [Tone, string]> = {
  act: ["busy", "acts"],
  hold: ["warn", "holds back"],
  stop: ["bad", "has stopped"],
  report: ["warn", "reports"],
  clear: ["good", "is clear"],
};

function Ruling({ verdict, reason }: { verdict: Verdict; reason: string }) {
  const [tone, words] = VERDICTS[verdict];
  return (
    <>
      <span className="badge" data-tone={tone}>
        {words}
      </span>{" "}
      <Prose text={reason} />
    </>
  );
}

export function Policies() {
  const { status } = useDeployment();
  return (
    <section className="card" aria-label="Policies">
      <header>
        <h2>Policies</h2>
      </header>
      <Table label="List of policies" columns={["Policy", "Does", "Budget spent", "Now"]}>
        {status.policies.map((it) => (
          <tr key={it.name}>
            <td className="mono">{it.name}</td>
            <td>
              {it.about} {it.kind === "scale" && <Resize policy={it} />}
            </td>
            <td>
              {it.spent} of {it.budget}
            </td>
            <td>
              {it.verdict ? <Ruling verdict={it.verdict} reason={it.reason ?? ""} /> : "watches"}
            </td>
          </tr>
        ))}
      </Table>
    </section>
  );
}

function Resize({ policy: { name } }: { policy: PolicyStatus }) {
  const { status, planner } = useDeployment();
  if (!useMayDeploy() || status.status === "running") return null;
  return [1, -1].map((by) => (
    <PlanButton
      key={by}
      planner={planner}
      request={{ goal: "scale", policy: name, by }}
      look="small"
    >
      {by > 0 ? "Add one" : "Remove one"}
    </PlanButton>
  ));
}

export function Decisions() {
  const { name, last_event } = useDeployment().status;
  const query = useQuery(queries.decisions(name, last_event));
  const [shown, more] = useShowMore(query.data ?? [], 10);
  return (
    <Loaded query={query}>
      {(all) =>
        all.length > 0 && (
          <section className="card" aria-label="Decisions">
            <header>
              <h2>Latest decisions</h2>
            </header>
            {shown.map((it) => (
              <div className="decision" key={it.number}>
                <div className="row spread">
                  <p>
                    <span className="mono">{it.policy}</span> <Ruling {...it} />
                  </p>
                  <span className="muted row">
                    {it.verdict === "act" && <Link to={runPath(name, it.run)}>Run {it.run}</Link>}
                    <Ago at={it.at} />
                  </span>
                </div>
                {it.evidence.map(({ resource, seen }, at) => (
                  <p className="muted" key={at}>
                    <Prose text={resource ? `\`${resource}\`: ${seen}` : seen} />
                  </p>
                ))}
              </div>
            ))}
            {more}
          </section>
        )
      }
    </Loaded>
  );
}
