import { useOutletContext } from "react-router";

import type { Status } from "../api/types";
import type { Planner } from "../plans/usePlanner";
import type { RunRecord } from "../runs/record";

/** What a deployment's page gives to its tabs. */
export interface DeploymentContext {
  status: Status;
  record: RunRecord;
  planner: Planner;
}

export const useDeployment = () => useOutletContext<DeploymentContext>();
