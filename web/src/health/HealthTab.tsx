import "./health.css";

import { useQuery } from "@tanstack/react-query";

import * as queries from "../api/queries";
import type { Health } from "../api/types";
import { useDeployment } from "../deployments/context";
import { Empty } from "../ui/Empty";
import { Failure } from "../ui/Failure";
import { Notice } from "../ui/Notice";
import { Prose } from "../ui/Prose";
import { Badge } from "../ui/State";
import { Ago } from "../ui/Time";
import { useShowMore } from "../ui/useShowMore";
import { Chart } from "./Chart";
import { Decisions, Policies } from "./Policies";

export function HealthTab() {
  const { name, health, policies } = useDeployment().status;
  // A look writes no event, so only asking shows it.
  useQuery({ ...queries.status(name), refetchInterval: queries.POLL_MS });
  return (
    <>
      {policies.length > 0 && <Policies />}
      {health && health.resources.length > 0 ? (
        <Resources health={health} />
      ) : (
        <Empty title="Nothing has been seen yet">
          <p>The server looks at each machine that has something on it, and at each ready check.</p>
        </Empty>
      )}
      {policies.length > 0 && <Decisions />}
    </>
  );
}

function Resources({ health: { at, watcher, stale, resources } }: { health: Health }) {
  const history = useQuery(queries.metrics(useDeployment().status.name, at));
  const isWell = (state: string) => Number(state === "healthy");
  const troubleFirst = resources.toSorted((a, b) => isWell(a.state) - isWell(b.state));
  const [shown, more] = useShowMore(troubleFirst, 30);
  return (
    <>
      <Failure error={history.error} />
      {stale && (
        <Notice tone="warn" title="This is out of date">
          It is what {watcher} saw <Ago at={at} />.
        </Notice>
      )}
      {shown.map(({ name, state, since, seen }) => (
        <section className="card" key={name} aria-label={name}>
          <header>
            <div className="row">
              <h2 className="mono">{name}</h2>
              <Badge state={state} />
            </div>
            {state !== "healthy" && (
              <span className="muted">
                since <Ago at={since} />
              </span>
            )}
          </header>
          <div className="body stack">
            {seen && (
              <p>
                <Prose text={seen} />
              </p>
            )}
            <div className="charts">
              {history.data
                ?.filter((it) => it.resource === name)
                .map((it) => (
                  <Chart key={it.metric} series={it} />
                ))}
            </div>
          </div>
        </section>
      ))}
      {more}
    </>
  );
}
