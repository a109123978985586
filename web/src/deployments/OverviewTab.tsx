import { useMutation } from "@tanstack/react-query";
import { Eye, EyeOff } from "lucide-react";
import { Link } from "react-router";

import { api } from "../api/client";
import { body } from "../api/error";
import type { Status } from "../api/types";
import { runPath } from "../paths";
import type { RunRecord } from "../runs/record";
import { useMayDeploy } from "../session/session";
import { Empty } from "../ui/Empty";
import { Failure } from "../ui/Failure";
import { count } from "../ui/format";
import { Notice } from "../ui/Notice";
import { SECRET, Values } from "../ui/Values";
import { useDeployment } from "./context";
import { Explanation } from "./Explanation";
import { Resources } from "./Resources";

export function OverviewTab() {
  const { status, record } = useDeployment();
  return (
    <>
      <LastRun status={status} record={record} />
      {status.resources.length > 0 ? (
        <Resources status={status} record={record} />
      ) : (
        <Empty
          title={
            status.status === "destroyed" ? "Everything has been destroyed" : "It has no resources"
          }
        >
          <p>Its runs and their logs are under History.</p>
        </Empty>
      )}
      {Object.keys(status.outputs).length > 0 && (
        <Outputs key={`${status.last_run.number} ${status.status}`} status={status} />
      )}
    </>
  );
}

/** What the last run is doing, or why it stopped short. */
function LastRun({ status, record }: { status: Status; record: RunRecord }) {
  const { number, status: state, diagnostics } = status.last_run;
  const link = (text: string, resource?: string) => (
    <Link className="button" to={runPath(status.name, number, resource)}>
      {text}
    </Link>
  );
  if (state === "succeeded") return null;
  if (state === "running") {
    const lanes = record.ended ? [] : [...record.lanes.values()];
    const done = lanes.filter((lane) => lane.state === "succeeded").length;
    return (
      <div className="card progress">
        <span>
          {lanes.length > 0 ? `${done} of ${count(lanes.length, "resource")} done` : "Starting"}
        </span>
        <progress aria-label="Progress of the run" value={done} max={Math.max(lanes.length, 1)} />
        {link("Follow the logs")}
      </div>
    );
  }
  const cause = diagnostics.find((it) => it.severity === "error");
  if (cause) {
    return (
      <Explanation
        deployment={status.name}
        run={number}
        first={cause}
        action={link("Read the log")}
      />
    );
  }
  return (
    <Notice
      tone="warn"
      title={`Run ${number} ${state === "failed" ? "failed" : `was ${state}`}`}
      action={link("See the run")}
    >
      Resuming carries on from where it stopped.
    </Notice>
  );
}

function Outputs({ status }: { status: Status }) {
  // Not a query: each reveal is audited, so it must happen only when it is asked for.
  const reveal = useMutation({
    mutationFn: () =>
      body(
        api.GET("/v1/deployments/{deployment}/outputs", {
          params: { path: { deployment: status.name }, query: { reveal: true } },
        }),
      ),
    gcTime: 0,
  });
  const mayReveal = useMayDeploy() && JSON.stringify(status.outputs).includes(SECRET);
  return (
    <section className="card" aria-label="Outputs">
      <header>
        <h2>Outputs</h2>
        {mayReveal && (
          <button
            className="button small"
            onClick={() => (reveal.data ? reveal.reset() : reveal.mutate())}
          >
            {reveal.data ? (
              <>
                <EyeOff />
                Hide secrets
              </>
            ) : (
              <>
                <Eye />
                Reveal secrets
              </>
            )}
          </button>
        )}
      </header>
      <Failure error={reveal.error} />
      <Values of={reveal.data ?? status.outputs} />
    </section>
  );
}
