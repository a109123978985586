import { useMutation } from "@tanstack/react-query";
import { ScanSearch, Wrench } from "lucide-react";

import { api } from "../api/client";
import { body } from "../api/error";
import type { Drift } from "../api/types";
import { PlanButton } from "../plans/PlanButton";
import { PropertyDiff } from "../plans/PropertyDiff";
import { useMayDeploy } from "../session/session";
import { Diagnostics } from "../ui/Diagnostics";
import { Empty } from "../ui/Empty";
import { Failure } from "../ui/Failure";
import { count } from "../ui/format";
import { Notice } from "../ui/Notice";
import { useDeployment } from "./context";

export function DriftTab() {
  const { status } = useDeployment();
  const mayDeploy = useMayDeploy();
  const drift = useMutation({
    mutationFn: () =>
      body(
        api.POST("/v1/deployments/{deployment}/drift", {
          params: { path: { deployment: status.name } },
        }),
      ),
  });
  const button = (
    <button
      className="button"
      disabled={!mayDeploy || drift.isPending}
      onClick={() => drift.mutate()}
    >
      <ScanSearch />
      {drift.isPending ? "Comparing…" : "Check for drift"}
    </button>
  );
  if (drift.data)
    return (
      <>
        <Diagnostics found={drift.data.diagnostics} />
        <Findings drift={drift.data} />
        <div>{button}</div>
      </>
    );
  return (
    <>
      <Failure error={drift.error} />
      <Empty title="Compare the record with what exists">
        <p>This reads each resource from its target, and changes nothing.</p>
        {button}
      </Empty>
    </>
  );
}

function Findings({ drift: { resources, compared, not_compared } }: { drift: Drift }) {
  const { planner } = useDeployment();
  const scope = `${count(compared, "resource")} compared.${not_compared.length > 0 ? ` ${not_compared.length} could not be read: ${not_compared.slice(0, 10).join(", ")}${not_compared.length > 10 ? ", …" : "."}` : ""}`;
  if (compared === 0)
    return (
      <Notice tone="warn" title="Nothing could be compared">
        {scope}
      </Notice>
    );
  if (resources.length === 0)
    return (
      <Notice tone="good" title="No drift">
        {scope}
      </Notice>
    );
  return (
    <>
      <Notice
        tone="warn"
        title={`${count(resources.length, "resource")} drifted`}
        action={
          <PlanButton planner={planner} request={{ goal: "heal" }} look="primary">
            <Wrench />
            Heal
          </PlanButton>
        }
      >
        {scope}
      </Notice>
      {resources.map((it) => (
        <section className="card" key={it.resource}>
          <header>
            <div className="row">
              <h2 className="mono">{it.resource}</h2>
              <span className="muted">{it.type}</span>
            </div>
            <span className="muted">{it.gone ? "It no longer exists" : "− recorded, + found"}</span>
          </header>
          <PropertyDiff properties={it.properties} />
        </section>
      ))}
    </>
  );
}
