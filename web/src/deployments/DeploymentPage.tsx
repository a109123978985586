import { useQuery } from "@tanstack/react-query";
import { Link, NavLink, Outlet, useParams } from "react-router";

import * as queries from "../api/queries";
import type { Status } from "../api/types";
import { deploymentPath, runPath } from "../paths";
import { usePlanner } from "../plans/usePlanner";
import { Connection } from "../runs/Connection";
import { useRunRecord } from "../runs/useRunRecord";
import { useMayDeploy } from "../session/session";
import { Failure } from "../ui/Failure";
import { Loaded } from "../ui/Loaded";
import { PageHeader } from "../ui/PageHeader";
import { Badge } from "../ui/State";
import { Ago, Elapsed } from "../ui/Time";
import { Actions, useCancel } from "./Actions";
import type { DeploymentContext } from "./context";

export function DeploymentPage() {
  const { name = "" } = useParams();
  const query = useQuery(queries.status(name));
  return <Loaded query={query}>{(status) => <Deployment key={name} status={status} />}</Loaded>;
}

function Deployment({ status }: { status: Status }) {
  const { name, last_run: run } = status;
  const { record, ...connection } = useRunRecord(run, true);
  const planner = usePlanner(name);
  const cancel = useCancel(name);
  const mayDeploy = useMayDeploy();
  const path = deploymentPath(name);
  return (
    <>
      <PageHeader
        title={name}
        trail={[["Deployments", "/"]]}
        badge={
          <span role="status" aria-label="Status">
            <Badge state={status.status} />
          </span>
        }
        actions={mayDeploy && <Actions status={status} planner={planner} cancel={cancel} />}
      >
        <span>on {status.target}</span>
        {status.status !== "destroyed" && <span>revision {status.revision}</span>}
        <span>
          <Link to={runPath(name, run.number)}>Run {run.number}</Link> by {run.who},{" "}
          <Ago at={run.started} />
        </span>
        <span>
          <Elapsed run={run} />
        </span>
      </PageHeader>
      <Failure error={planner.error} />
      <Failure error={cancel.error} />
      <Connection {...connection} />
      <nav className="tabs ruled" aria-label="Deployment">
        <NavLink to={path} end>
          Overview
        </NavLink>
        {status.status !== "destroyed" && <NavLink to={`${path}/health`}>Health</NavLink>}
        <NavLink to={`${path}/history`}>History</NavLink>
        {mayDeploy && status.status !== "destroyed" && (
          <NavLink to={`${path}/drift`}>Drift</NavLink>
        )}
      </nav>
      <Outlet context={{ status, record, planner } satisfies DeploymentContext} />
    </>
  );
}
