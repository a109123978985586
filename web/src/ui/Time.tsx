import { useEffect, useState } from "react";

import type { Run } from "../api/types";
import { ago, duration } from "./format";

/** The time, renewed at this interval. With null it stands still. */
export function useNow(everyMs: number | null) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (everyMs === null) return;
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

export function Ago({ at }: { at: string }) {
  const now = useNow(20_000);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {ago(now - Date.parse(at))}
    </time>
  );
}

export function Elapsed({ run }: { run: Run }) {
  const now = useNow(run.status === "running" ? 200 : null);
  if (run.ended === null && run.status !== "running") return "unknown";
  return duration((run.ended === null ? now : Date.parse(run.ended)) - Date.parse(run.started));
}
