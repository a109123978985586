import { X } from "lucide-react";
import { Link } from "react-router";

import type { ResourceStatus, Status } from "../api/types";
import { runPath } from "../paths";
import { PlanButton } from "../plans/PlanButton";
import { currentStep, type Lane } from "../runs/record";
import { useMayDeploy } from "../session/session";
import { DiagnosticCard } from "../ui/Diagnostics";
import { Badge } from "../ui/State";
import { useShowMore } from "../ui/useShowMore";
import { Values } from "../ui/Values";
import { useDeployment } from "./context";

interface Props {
  status: Status;
  resource: ResourceStatus;
  /** Its part in the last run, if it had one. */
  lane: Lane | undefined;
  onSelect: (name: string) => void;
  onClose: () => void;
}

export function ResourceDetails({ status, resource, lane, onSelect, onClose }: Props) {
  const { name, type, target, on, error, depends_on } = resource;
  const outputs = typeof resource.outputs === "object" ? (resource.outputs ?? {}) : {};
  const users = status.resources.filter((it) => it.depends_on.includes(name)).map((it) => it.name);
  const step = currentStep(lane);
  const { planner } = useDeployment();
  const mayAct = useMayDeploy() && status.status !== "running";
  return (
    <>
      <header>
        <div className="row">
          <h2 className="mono">{name}</h2>
          <Badge state={resource.status} />
          <span className="muted">
            {type} on {on ?? target}
          </span>
        </div>
        <div className="row">
          {mayAct &&
            resource.actions.map((action) => (
              <PlanButton
                key={action}
                planner={planner}
                request={{ goal: "act", resource: name, action }}
                look="small"
              >
                {action}
              </PlanButton>
            ))}
          {lane && (
            <Link className="button small" to={runPath(status.name, status.last_run.number, name)}>
              Logs
            </Link>
          )}
          <button className="button icon small" aria-label="Close" onClick={onClose}>
            <X />
          </button>
        </div>
      </header>
      <div className="body stack">
        {error && <DiagnosticCard diagnostic={error} />}
        {step && (
          <p className="mono">
            {step.step}: {step.lines.at(-1)?.text ?? "started"}
          </p>
        )}
        <Neighbours title="Built on" names={depends_on} onSelect={onSelect} />
        <Neighbours title="Used by" names={users} onSelect={onSelect} />
      </div>
      <Values of={outputs} />
    </>
  );
}

function Neighbours({
  title,
  names,
  onSelect,
}: {
  title: string;
  names: string[];
  onSelect: (name: string) => void;
}) {
  const [shown, more] = useShowMore([...new Set(names)], 20);
  return (
    <div className="row neighbours">
      <span className="muted">{title}</span>
      {names.length === 0 && "nothing"}
      {shown.map((name) => (
        <button key={name} className="button small mono" onClick={() => onSelect(name)}>
          {name}
        </button>
      ))}
      {more}
    </div>
  );
}
