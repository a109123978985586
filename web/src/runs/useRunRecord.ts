import { useEffect, useRef, useState, useSyncExternalStore } from "react";

import { api } from "../api/client";
import { body } from "../api/error";
import { refreshDeployment } from "../api/queries";
import { follow } from "../api/stream";
import type { Run, RunEvent } from "../api/types";
import { advance, NOTHING_YET } from "./record";

/** Events are drawn in batches, so that a flood of log lines costs a few renders a second. */
const BATCH_MS = 100;

function watchVisibility(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

/**
 * Follows a run from its first event and, with `onwards`, the runs after it. It keeps the
 * deployment's queries fresh as it goes. The caller must be remounted to follow another run.
 */
export function useRunRecord(from: Run, onwards: boolean) {
  const [{ deployment, number, first_event }] = useState(from);
  const [record, setRecord] = useState(NOTHING_YET);
  const [connected, setConnected] = useState(true);
  const [error, setError] = useState<Error | null>(null);
  const seen = useRef(first_event - 1);
  // A browser opens six connections to a host, so hidden tabs must not hold one each.
  const visible = useSyncExternalStore(watchVisibility, () => !document.hidden);
  const wanted = visible && (onwards || !record.ended);

  useEffect(() => {
    if (!wanted) return;
    const stop = new AbortController();
    const refresh = oneAtATime(() => refreshDeployment(deployment));
    let batch: RunEvent[] = [];
    const flush = () => {
      const events = batch;
      batch = [];
      setRecord((old) => advance(old, events));
      if (events.some(({ kind }) => kind !== "log")) refresh();
    };
    follow({
      after: seen.current,
      signal: stop.signal,
      open: async (last) => {
        const params = {
          path: { deployment },
          query: onwards ? {} : { run: number },
          header: { "Last-Event-ID": last },
        };
        const stream = await body(
          api.GET("/v1/deployments/{deployment}/events/stream", {
            params,
            parseAs: "stream",
            signal: stop.signal,
          }),
        );
        return stream ?? new Blob().stream();
      },
      onConnected: setConnected,
      onEvent: (event) => {
        seen.current = event.number;
        if (batch.push(event) === 1) setTimeout(flush, BATCH_MS);
        if (event.kind === "run_ended" && !onwards) stop.abort();
      },
    }).catch(setError);
    return () => stop.abort();
  }, [deployment, number, onwards, wanted]);

  return { record, connected, error };
}

/** Calls that come while the task runs are served by one more run after it. */
function oneAtATime(task: () => Promise<void>) {
  let queue = Promise.resolve();
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    queue = queue.then(() => {
      waiting = false;
      return task();
    });
  };
}
