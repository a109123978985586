/** Every state has a shape and a word as well as a colour. */

import {
  Ban,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CirclePause,
  CircleX,
  LoaderCircle,
  type LucideIcon,
  type LucideProps,
  Replace,
  Unplug,
} from "lucide-react";

import type { DeploymentStatus, HealthState, ResourceState, RunStatus } from "../api/types";

export type State = DeploymentStatus | HealthState | ResourceState | RunStatus;
export type Tone = "good" | "busy" | "bad" | "warn" | "idle";

const LOOKS: Record<State, [Tone, LucideIcon]> = {
  ready: ["good", CircleCheck],
  succeeded: ["good", CircleCheck],
  running: ["busy", LoaderCircle],
  working: ["busy", LoaderCircle],
  failed: ["bad", CircleX],
  blocked: ["warn", Ban],
  cancelled: ["warn", CirclePause],
  unfinished: ["warn", CirclePause],
  interrupted: ["warn", Unplug],
  pending: ["idle", CircleDashed],
  replaced: ["idle", Replace],
  destroyed: ["idle", CircleMinus],
  healthy: ["good", CircleCheck],
  failing: ["bad", CircleX],
  unreachable: ["bad", Unplug],
  off: ["idle", CirclePause],
  unknown: ["warn", CircleDashed],
};

export const stateTone = (state: State) => LOOKS[state][0];

export function StateIcon({ state, ...rest }: { state: State } & LucideProps) {
  const [tone, Icon] = LOOKS[state];
  return <Icon className="state-icon" data-tone={tone} {...rest} />;
}

export function Badge({ state, count }: { state: State; count?: number }) {
  return (
    <span className="badge" data-tone={stateTone(state)}>
      <StateIcon state={state} />
      {count === undefined ? state : `${count} ${state}`}
    </span>
  );
}
