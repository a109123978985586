import { useMutation, useQuery } from "@tanstack/react-query";
import { Check, RefreshCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate, useParams } from "react-router";

import { api } from "../api/client";
import { body, problemOf } from "../api/error";
import * as queries from "../api/queries";
import type { Plan, PlanRequest } from "../api/types";
import { deploymentPath, updatePath } from "../paths";
import { GOALS } from "../runs/goals";
import { useMayDeploy } from "../session/session";
import { Diagnostics } from "../ui/Diagnostics";
import { Failure } from "../ui/Failure";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { PageHeader } from "../ui/PageHeader";
import { Values } from "../ui/Values";
import { Changes, Totals } from "./Changes";
import { PlanButton } from "./PlanButton";
import { requestOf, usePlanner } from "./usePlanner";

export function PlanPage() {
  const { id = "" } = useParams();
  const query = useQuery(queries.plan(id));
  return <Loaded query={query}>{(plan) => <PlanView key={id} id={id} plan={plan} />}</Loaded>;
}

function PlanView({ id, plan }: { id: string; plan: Plan }) {
  const { deployment, goal } = plan;
  const navigate = useNavigate();
  const mayDeploy = useMayDeploy();
  const [rollBack, setRollBack] = useState(false);
  // One key for each visit: a second click after a lost answer finds the run that the first began.
  const [key] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const approve = useMutation({
    mutationFn: () =>
      body(
        api.POST("/v1/plans/{plan}/approve", {
          params: { path: { plan: id }, header: { "Idempotency-Key": key } },
          body: { deployment, rollback_on_failure: rollBack },
        }),
      ),
    onSuccess: () => queries.cache.removeQueries({ queryKey: ["deployment", deployment] }),
  });
  const stale = problemOf(approve.error)?.code === "stale";
  const request = requestOf(id);
  const run = () =>
    approve.mutate(undefined, {
      onSuccess: () => void navigate(deploymentPath(deployment), { replace: true }),
    });

  return (
    <>
      <PageHeader
        title={`${GOALS[goal]} ${deployment}`}
        trail={[["Deployments", "/"]]}
        badge={<span className="tag">{stale ? "stale plan" : "plan"}</span>}
      >
        <span>on {plan.target}</span>
        <span>This happens only if it is approved.</span>
      </PageHeader>
      <div className="approval stack">
        {stale ? (
          <Stale plan={plan} request={request} />
        ) : (
          <div className="card row spread">
            <Totals plan={plan} />
            {mayDeploy ? (
              <div className="row">
                {goal === "up" && (
                  <label className="check">
                    <input
                      type="checkbox"
                      checked={rollBack}
                      onChange={(event) => setRollBack(event.target.checked)}
                    />
                    Roll back if it fails
                  </label>
                )}
                {request?.blueprint && (
                  <Link className="button" to={editPath(id, deployment, request.blueprint)}>
                    Change inputs
                  </Link>
                )}
                <button
                  className={`button primary ${goal === "down" ? "danger" : ""}`}
                  disabled={approve.isPending}
                  onClick={run}
                >
                  {goal === "down" ? (
                    <>
                      <Trash2 />
                      Approve and destroy
                    </>
                  ) : (
                    <>
                      <Check />
                      Approve
                    </>
                  )}
                </button>
              </div>
            ) : (
              <span className="muted">A deployer can approve it.</span>
            )}
          </div>
        )}
        {!stale && <Failure error={approve.error} />}
      </div>
      <div className="stack" data-stale={stale}>
        <Diagnostics found={plan.diagnostics} />
        <Changes changes={plan.changes} />
        {Object.keys(plan.outputs).length > 0 && (
          <section className="card" aria-label="Outputs">
            <header>
              <h2>Outputs</h2>
            </header>
            <Values of={plan.outputs} />
          </section>
        )}
      </div>
    </>
  );
}

const editPath = (plan: string, name: string, from: { name: string; version: number }) =>
  `/new?${new URLSearchParams({ name, blueprint: from.name, version: String(from.version), plan })}`;

function Stale({ plan, request }: { plan: Plan; request: PlanRequest | undefined }) {
  const planner = usePlanner(plan.deployment);
  // A plan that came by a link does not say what it was asked for with.
  const again = request ?? (plan.goal === "down" ? { goal: "destroy" as const } : undefined);
  const elsewhere =
    plan.goal === "up" ? updatePath(plan.deployment) : deploymentPath(plan.deployment);
  return (
    <>
      <Notice
        tone="warn"
        title="This plan is stale, and was not run"
        action={
          again ? (
            <PlanButton planner={planner} request={again} look="primary">
              <RefreshCw />
              Plan again
            </PlanButton>
          ) : (
            <Link className="button primary" to={elsewhere}>
              Start again
            </Link>
          )
        }
      >
        <Link to={deploymentPath(plan.deployment)}>{plan.deployment}</Link> has changed since the
        plan was made, so this is no longer what would happen.
      </Notice>
      <Failure error={planner.error} />
    </>
  );
}
