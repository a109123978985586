import { useMutation, useQuery } from "@tanstack/react-query";
import { Play, Square, Trash2, Undo2, Upload } from "lucide-react";
import { Link } from "react-router";

import { api } from "../api/client";
import { body } from "../api/error";
import * as queries from "../api/queries";
import type { Status } from "../api/types";
import { updatePath } from "../paths";
import { PlanButton } from "../plans/PlanButton";
import type { Planner } from "../plans/usePlanner";
import { useMayDeploy } from "../session/session";

export function useCancel(deployment: string) {
  return useMutation({
    mutationFn: () =>
      body(api.POST("/v1/deployments/{deployment}/cancel", { params: { path: { deployment } } })),
  });
}

type Cancel = ReturnType<typeof useCancel>;

export function CancelButton({ cancel, run }: { cancel: Cancel; run: number }) {
  const asked = cancel.isPending || cancel.data?.number === run;
  return (
    useMayDeploy() && (
      <button className="button" disabled={asked} onClick={() => cancel.mutate()}>
        <Square />
        {asked ? "Cancelling…" : "Cancel run"}
      </button>
    )
  );
}

/** All but Cancel lead to a plan, and change nothing until that is approved. */
export function Actions({
  status,
  planner,
  cancel,
}: {
  status: Status;
  planner: Planner;
  cancel: Cancel;
}) {
  if (status.status === "running")
    return <CancelButton cancel={cancel} run={status.last_run.number} />;
  if (status.status === "destroyed") {
    return (
      <Link className="button" to={updatePath(status.name)}>
        <Upload />
        Deploy again
      </Link>
    );
  }
  return (
    <>
      {status.status !== "ready" && (
        <PlanButton planner={planner} request={{ goal: "resume" }} look="primary">
          <Play />
          Resume
        </PlanButton>
      )}
      <Link className="button" to={updatePath(status.name)}>
        <Upload />
        Update
      </Link>
      <RollBack name={status.name} planner={planner} />
      <PlanButton planner={planner} request={{ goal: "destroy" }} look="danger">
        <Trash2 />
        Destroy
      </PlanButton>
    </>
  );
}

function RollBack({ name, planner }: { name: string; planner: Planner }) {
  const { data } = useQuery(queries.history(name));
  if (!data?.revisions.some((it) => it.applied && !it.current)) return null;
  return (
    <PlanButton planner={planner} request={{ goal: "rollback" }}>
      <Undo2 />
      Roll back
    </PlanButton>
  );
}
