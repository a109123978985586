import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "react-router";

import { api } from "../api/client";
import { body } from "../api/error";
import * as queries from "../api/queries";
import type { PlanRequest } from "../api/types";

/** What each plan of this tab was asked for with. Inputs may be secret, so it is only in memory. */
const requests = new Map<string, PlanRequest>();

export const requestOf = (plan: string) => requests.get(plan);

/** Makes a plan, and goes to its page. */
export function usePlanner(deployment: string) {
  const navigate = useNavigate();
  const mutation = useMutation({
    mutationFn: async (request: PlanRequest) => {
      const plan = await body(
        api.POST("/v1/deployments/{deployment}/plans", {
          params: { path: { deployment } },
          body: { ...request, save: true },
        }),
      );
      if (plan.id === null) throw new Error("The server did not save the plan.");
      requests.set(plan.id, request);
      queries.cache.setQueryData(queries.plan(plan.id).queryKey, plan);
      return plan.id;
    },
  });
  return {
    /** The request that is being planned, if one is. */
    pending: mutation.isPending ? mutation.variables : undefined,
    error: mutation.error,
    reset: mutation.reset,
    // A callback given here is dropped if the user has left the page in the meantime.
    plan: (request: PlanRequest) =>
      mutation.mutate(request, { onSuccess: (id) => void navigate(`/plans/${id}`) }),
  };
}

export type Planner = ReturnType<typeof usePlanner>;
