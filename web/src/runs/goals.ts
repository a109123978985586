import type { GoalKind } from "../api/types";

export const GOALS: Record<GoalKind, string> = {
  up: "Deploy",
  down: "Destroy",
  rollback: "Roll back",
  heal: "Heal",
  scale: "Scale",
  action: "Action",
};
