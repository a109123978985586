import { problemOf } from "../api/error";
import { Diagnostics } from "./Diagnostics";
import { Notice } from "./Notice";
import { Prose } from "./Prose";

/** Why a request failed, with the server's remedy and diagnostics. Nothing, if it has not. */
export function Failure({ error, retry }: { error: Error | null; retry?: () => void }) {
  if (error === null) return null;
  const problem = problemOf(error);
  return (
    <>
      <Notice
        tone="bad"
        title={<Prose text={error.message} />}
        action={
          retry && (
            <button type="button" className="button" onClick={retry}>
              Try again
            </button>
          )
        }
      >
        {problem?.help && <Prose text={problem.help} />}
      </Notice>
      <Diagnostics found={problem?.diagnostics ?? []} />
    </>
  );
}
