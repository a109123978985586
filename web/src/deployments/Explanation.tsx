import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { explanation } from "../api/queries";
import type { Cause, Diagnostic } from "../api/types";
import { DiagnosticCard } from "../ui/Diagnostics";
import { Failure } from "../ui/Failure";
import { plainText } from "../ui/format";
import { Prose } from "../ui/Prose";

const NAMED = 8;

interface Props {
  deployment: string;
  run: number;
  /** Shown while the rest is on its way. */
  first: Diagnostic;
  action: ReactNode;
}

/** The first cause of a failed run, with what was tried and what followed from it. */
export function Explanation({ deployment, run, first, action }: Props) {
  const { data, error } = useQuery(explanation(deployment, run));
  const [cause, ...others] = data?.causes ?? [];
  return (
    <section aria-label="Why it failed">
      <DiagnosticCard diagnostic={cause?.error ?? first} action={action}>
        <Failure error={error} />
        {cause && <Evidence cause={cause} />}
        {others.map(({ error: { message } }) => (
          <Remark key={message} title="Failed later" text={message} />
        ))}
        {data?.next.map(({ command, why }) => (
          <Remark key={command} title="Next" text={`\`${command}\` to ${why}`} />
        ))}
      </DiagnosticCard>
    </section>
  );
}

function Evidence({ cause }: { cause: Cause }) {
  return (
    <>
      <Lines title="What was tried" lines={cause.tried} />
      <Lines title="Its last lines" lines={cause.output} />
      {cause.consoles.map(({ machine, lines, problem }) => (
        <Lines
          key={machine}
          title={`The console of ${machine}`}
          lines={lines.length > 0 ? lines : [problem ?? "The cloud has none yet."]}
        />
      ))}
      <Remark title="Failed alike" text={some(cause.alike)} />
      <Remark title="Blocked" text={some(cause.blocked)} />
    </>
  );
}

function some(names: string[]) {
  const named = names.slice(0, NAMED).map((name) => `\`${name}\``);
  return named.join(", ") + (names.length > NAMED ? ` and ${names.length - NAMED} more` : "");
}

function Remark({ title, text }: { title: string; text: string }) {
  if (text === "") return null;
  return (
    <p>
      <span className="muted">{title}:</span> <Prose text={text} />
    </p>
  );
}

function Lines({ title, lines }: { title: string; lines: string[] }) {
  if (lines.length === 0) return null;
  return (
    <details>
      <summary className="muted">{title}</summary>
      <pre>{plainText(lines.join("\n"))}</pre>
    </details>
  );
}
