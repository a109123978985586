import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { Failure } from "./Failure";

/** A query's three states. What was last read stays on show, under the error, if a refresh fails. */
export function Loaded<T>({
  query,
  children,
}: {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}) {
  return (
    <>
      <Failure error={query.error} retry={() => void query.refetch()} />
      {query.data === undefined ? query.isPending && <Loading /> : children(query.data)}
    </>
  );
}

export function Loading() {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}
