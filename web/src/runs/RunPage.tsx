import "./runs.css";

import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { Link, useParams, useSearchParams } from "react-router";

import * as queries from "../api/queries";
import type { Run } from "../api/types";
import { CancelButton, useCancel } from "../deployments/Actions";
import { deploymentPath, runPath } from "../paths";
import { NotFound } from "../shell/DeadEnds";
import { Diagnostics } from "../ui/Diagnostics";
import { Empty } from "../ui/Empty";
import { Failure } from "../ui/Failure";
import { Loaded, Loading } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { PageHeader } from "../ui/PageHeader";
import { Badge } from "../ui/State";
import { Ago, Elapsed } from "../ui/Time";
import { Connection } from "./Connection";
import { criticalPath } from "./criticalPath";
import { GOALS } from "./goals";
import { allSpans, NOTHING_YET, type RunRecord, type Span } from "./record";
import { StepLog } from "./StepLog";
import { Timeline } from "./Timeline";
import { useRunRecord } from "./useRunRecord";

export function RunPage() {
  const { name = "", run = "" } = useParams();
  const valid = /^[1-9]\d{0,8}$/.test(run);
  const query = useQuery({ ...queries.run(name, Number(run)), enabled: valid });
  if (!valid) return <NotFound />;
  return <Loaded query={query}>{(found) => <RunView key={`${name}/${run}`} run={found} />}</Loaded>;
}

function RunView({ run }: { run: Run }) {
  const { record, ...connection } = useRunRecord(run, false);
  const cancel = useCancel(run.deployment);
  const critical = useMemo(() => (record.ended ? criticalPath(record) : []), [record]);

  const [params, setParams] = useSearchParams();
  const asked = record.lanes.get(params.get("resource") ?? "");
  const span = asked
    ? (asked.spans.find((it) => String(it.start.event) === params.get("step")) ??
      mostTelling(asked.spans))
    : mostTelling(critical.length > 0 ? critical : allSpans(record));
  const lane = asked ?? record.lanes.get(span?.resource ?? "") ?? firstLane(record);
  const select = (resource: string, step?: Span) =>
    setParams({ resource, ...(step && { step: String(step.start.event) }) }, { replace: true });

  return (
    <>
      <PageHeader
        title={`Run ${run.number}`}
        trail={[
          ["Deployments", "/"],
          [run.deployment, deploymentPath(run.deployment)],
        ]}
        badge={<Badge state={run.status} />}
        actions={run.status === "running" && <CancelButton cancel={cancel} run={run.number} />}
      >
        <span>
          {GOALS[run.goal]}
          {run.goal !== "down" && `, revision ${run.revision}`}
        </span>
        <span>
          by {run.who}, <Ago at={run.started} />
        </span>
        <span>
          <Elapsed run={run} />
        </span>
      </PageHeader>
      <Failure error={cancel.error} />
      <Diagnostics found={run.diagnostics} />
      {run.undone_by !== null && (
        <Notice
          tone="busy"
          title={
            <>
              It is undone by{" "}
              <Link to={runPath(run.deployment, run.undone_by)}>run {run.undone_by}</Link>
            </>
          }
        />
      )}
      {run.status !== "interrupted" && <Connection {...connection} />}
      {record === NOTHING_YET ? (
        <Loading />
      ) : lane === undefined ? (
        <Empty title="This run had nothing to change" />
      ) : (
        <div className="run">
          <Timeline
            run={run}
            record={record}
            critical={critical}
            lane={lane}
            span={span}
            onSelect={select}
          />
          <StepLog lane={lane} span={span} onSelect={(step) => select(lane.name, step)} />
        </div>
      )}
    </>
  );
}

const firstLane = (record: RunRecord) => [...record.lanes.values()][0];

/** The log to show until one is asked for: a failure, else work under way, else the slowest step. */
function mostTelling(spans: Span[]) {
  const took = ({ start, end }: Span) => (end ?? start).at - start.at;
  return (
    spans.find((span) => span.state === "failed") ??
    spans.find((span) => span.state === "working") ??
    spans.toSorted((a, b) => took(b) - took(a))[0]
  );
}
