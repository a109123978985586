import { Failure } from "../ui/Failure";
import { Notice } from "../ui/Notice";

/** Says so when the page is no longer live. */
export function Connection({ connected, error }: { connected: boolean; error: Error | null }) {
  if (error) return <Failure error={error} retry={() => location.reload()} />;
  if (connected) return null;
  return (
    <Notice tone="warn" title="Reconnecting to the server">
      This page will catch up by itself.
    </Notice>
  );
}
