import "./diagnostics.css";

import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { diagnosticPage } from "../api/queries";
import type { Diagnostic } from "../api/types";
import { plainText, splitAtFault } from "./format";
import { Prose } from "./Prose";
import { useShowMore } from "./useShowMore";

export const toneOf = ({ severity }: Diagnostic) => (severity === "error" ? "bad" : "warn");

export function Diagnostics({ found }: { found: Diagnostic[] }) {
  const [shown, more] = useShowMore(found, 10);
  return (
    <>
      {shown.map((diagnostic, at) => (
        <DiagnosticCard key={at} diagnostic={diagnostic} />
      ))}
      {more}
    </>
  );
}

interface Props {
  diagnostic: Diagnostic;
  /** It stands under its own line, which therefore needs no quoting. */
  inline?: boolean;
  action?: ReactNode;
  children?: ReactNode;
}

export function DiagnosticCard({ diagnostic, inline = false, action, children }: Props) {
  const { severity, code, message, help, file, line, source_line, detail } = diagnostic;
  return (
    <div className="diagnostic" data-tone={toneOf(diagnostic)}>
      <div className="row spread">
        <p>
          <span className="code">
            {severity}[{code}]
          </span>{" "}
          <strong>
            <Prose text={message} />
          </strong>
        </p>
        {action}
      </div>
      {detail && <pre>{plainText(detail)}</pre>}
      {!inline && file !== null && (
        <pre>
          <span className="muted">
            {file}
            {line !== null && `:${line}`}
            {"\n"}
          </span>
          {source_line !== null && <Marked text={source_line} diagnostic={diagnostic} />}
        </pre>
      )}
      {help && (
        <p>
          <span className="muted">Help:</span> <Prose text={help} />
        </p>
      )}
      {children}
      {!inline && <Meaning code={code} />}
    </div>
  );
}

/** The code's page, which is read only when it is opened. */
function Meaning({ code }: { code: string }) {
  const [open, setOpen] = useState(false);
  const { data, error } = useQuery({ ...diagnosticPage(code), enabled: open });
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="muted">What this code means</summary>
      <p>
        <Prose text={data?.text ?? error?.message ?? ""} />
      </p>
    </details>
  );
}

export function Marked({ text, diagnostic }: { text: string; diagnostic: Diagnostic }) {
  const [before, fault, after] = splitAtFault(text, diagnostic.column, diagnostic.length);
  return (
    <>
      {before}
      {fault && <mark>{fault}</mark>}
      {after}
    </>
  );
}
