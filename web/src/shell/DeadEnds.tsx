import { Link, useRouteError } from "react-router";

import { Empty } from "../ui/Empty";
import { Failure } from "../ui/Failure";
import { PageHeader } from "../ui/PageHeader";

export function NotFound() {
  return (
    <>
      <PageHeader title="Not found" />
      <Empty title="There is no page at this address">
        <Link className="button" to="/">
          See the deployments
        </Link>
      </Empty>
    </>
  );
}

export function Crashed() {
  const error = useRouteError();
  return (
    <main className="page">
      <PageHeader title="The console has failed">Runs under way are not affected.</PageHeader>
      <Failure
        error={error instanceof Error ? error : new Error(String(error))}
        retry={() => location.reload()}
      />
    </main>
  );
}
