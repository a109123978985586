import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";

import * as queries from "../api/queries";
import type { BlueprintContents, Diagnostic } from "../api/types";
import { DiagnosticCard, Diagnostics, Marked, toneOf } from "../ui/Diagnostics";
import { count } from "../ui/format";
import { Loaded } from "../ui/Loaded";

/** A longer file shows only its start and the lines around each diagnostic. */
const MOST_LINES = 2000;
const CONTEXT = 5;

/** A blueprint's files, with each diagnostic under the line that it is about. */
export function Source({
  contents,
  diagnostics,
}: {
  contents: BlueprintContents;
  diagnostics: Diagnostic[];
}) {
  const paths = contents.files.map((file) => file.path);
  const placed = diagnostics.filter(
    ({ file, line }) => file !== null && line !== null && paths.includes(file),
  );
  const [picked, setPicked] = useState<string>();
  const path = picked ?? placed[0]?.file ?? contents.entry;
  const here = placed.filter(({ file }) => file === path);
  const text = useQuery(queries.blueprintFile(contents, path));
  return (
    <>
      <Diagnostics found={diagnostics.filter((it) => !here.includes(it))} />
      <section className="card" aria-label="Source">
        <header>
          <div className="row">
            <h2>{contents.name}</h2>
            <span className="tag">version {contents.version}</span>
          </div>
          <select
            aria-label="File"
            value={path}
            onChange={(event) => setPicked(event.target.value)}
          >
            {paths.map((it) => (
              <option key={it}>{it}</option>
            ))}
          </select>
        </header>
        <Loaded query={text}>
          {(found) =>
            found.includes("\0") ? (
              <p className="body muted">This file is not text.</p>
            ) : (
              <Lines key={path} text={found} diagnostics={here} />
            )
          }
        </Loaded>
      </section>
    </>
  );
}

function Lines({ text, diagnostics }: { text: string; diagnostics: Diagnostic[] }) {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  // A mistake at the end of the file is on the line after its last.
  const lineOf = ({ line }: Diagnostic) => Math.min(line ?? 1, lines.length);
  const near = new Set(
    diagnostics.flatMap((it) =>
      Array.from({ length: 2 * CONTEXT + 1 }, (_, at) => lineOf(it) - CONTEXT + at),
    ),
  );
  const shown = lines.flatMap((line, at) =>
    at < MOST_LINES || near.has(at + 1) ? [{ line, number: at + 1 }] : [],
  );

  const box = useRef<HTMLDivElement>(null);
  const first = diagnostics[0]?.line;
  useEffect(() => {
    const faulty = box.current?.querySelector<HTMLElement>("[data-tone]");
    if (faulty) box.current?.scrollTo({ top: faulty.offsetTop - 100 });
  }, [first]);

  return (
    <div className="source" role="group" aria-label="Lines" tabIndex={0} ref={box}>
      {shown.map(({ line, number }) => {
        const found = near.has(number) ? diagnostics.filter((it) => lineOf(it) === number) : [];
        return (
          <div key={number} data-line={number} data-tone={found[0] && toneOf(found[0])}>
            <p className="line">
              <span aria-hidden>{number}</span>
              <span className={/^\s*#/.test(line) ? "muted" : undefined}>
                {found[0] ? <Marked text={line} diagnostic={found[0]} /> : line}
              </span>
            </p>
            {found.map((it, at) => (
              <DiagnosticCard key={at} diagnostic={it} inline />
            ))}
          </div>
        );
      })}
      {shown.length < lines.length && (
        <p className="body muted">{count(lines.length - shown.length, "line")} left out.</p>
      )}
    </div>
  );
}
