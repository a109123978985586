import type { ReactNode } from "react";

import type { PlanRequest } from "../api/types";
import type { Planner } from "./usePlanner";

interface Props {
  planner: Planner;
  request: PlanRequest;
  look?: "primary" | "danger" | "small";
  children: ReactNode;
}

export function PlanButton({ planner: { pending, plan }, request, look, children }: Props) {
  const mine = JSON.stringify(pending) === JSON.stringify(request);
  return (
    <button
      className={`button ${look ?? ""}`}
      disabled={pending !== undefined}
      onClick={() => plan(request)}
    >
      {mine ? "Planning…" : children}
    </button>
  );
}
