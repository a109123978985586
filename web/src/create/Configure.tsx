import { useQuery } from "@tanstack/react-query";
import { ArrowRight } from "lucide-react";
import { useState } from "react";

import { problemOf } from "../api/error";
import * as queries from "../api/queries";
import type { BlueprintContents, BlueprintRef, CheckReport, PlanRequest } from "../api/types";
import { usePlanner } from "../plans/usePlanner";
import { Failure } from "../ui/Failure";
import { count } from "../ui/format";
import { Loading } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { SECRET } from "../ui/Values";
import { InputField } from "./InputField";
import { isAbout, readForm, toTyped, type Typed } from "./inputs";
import { Source } from "./Source";
import { Upload } from "./Upload";
import { useCheck } from "./useCheck";

interface Props {
  contents: BlueprintContents;
  targets: string[];
  fixedName: string | null;
  /** The request whose inputs the user has come back to change. */
  earlier: PlanRequest | undefined;
  onUploaded: (blueprint: BlueprintRef) => void;
}

const isMasked = (value: unknown) => JSON.stringify(value ?? null).includes(SECRET);

export function Configure({ contents, targets, fixedName, earlier, onUploaded }: Props) {
  const blueprint = { name: contents.name, version: contents.version };
  const [name, setName] = useState(fixedName ?? contents.name);
  const [chosenTarget, setTarget] = useState(earlier?.target);
  const [edits, setEdits] = useState<Typed>(new Map());
  const planner = usePlanner(name);

  // A deployment that exists keeps its target and inputs, except where the user changes them.
  const existing = useQuery(queries.deployments).data?.find(
    (it) => it.name === name && it.status !== "destroyed",
  );
  const history = useQuery({ ...queries.history(name), enabled: existing !== undefined });
  const present = new Map(
    Object.entries((existing && history.data?.revisions.find((it) => it.current)?.inputs) ?? {}),
  );
  const [remembered] = useState(earlier?.inputs);
  const start = new Map(
    remembered ? Object.entries(remembered) : [...present].filter(([, value]) => !isMasked(value)),
  );
  const target =
    chosenTarget ?? existing?.target ?? (targets.includes("local") ? "local" : targets[0]);

  const declared = useCheck({ blueprint, target });
  const fields = declared.data?.inputs ?? [];
  const typed = new Map(
    fields.map((it) => [
      it.name,
      edits.get(it.name) ?? (start.has(it.name) ? toTyped(it, start.get(it.name)) : ""),
    ]),
  );
  const { values, unreadable } = readForm(fields, typed);
  const check = useCheck({
    blueprint,
    target,
    inputs: Object.keys(values).length > 0 ? values : undefined,
  });

  const refused = problemOf(planner.error)?.diagnostics ?? [];
  const diagnostics = refused.length > 0 ? refused : (check.data?.diagnostics ?? []);
  const errors = diagnostics.filter((it) => it.severity === "error").length;
  const errorOf = (input: string) =>
    unreadable.has(input)
      ? "This is neither YAML nor JSON."
      : diagnostics.find(isAbout(input))?.message;

  return (
    <div className="configure">
      <form
        className="card"
        onChange={() => planner.reset()}
        onSubmit={(event) => {
          event.preventDefault();
          planner.plan({ blueprint, target, inputs: values });
        }}
      >
        <div className="body stack">
          {declared.data?.description && <p>{declared.data.description}</p>}
          <div className="field">
            <label htmlFor="name">Name</label>
            <input
              id="name"
              required
              pattern="[A-Za-z0-9][A-Za-z0-9_.\-]{0,63}"
              title="Up to 64 letters, digits, _, . and -, starting with a letter or digit"
              autoComplete="off"
              readOnly={fixedName !== null}
              value={name}
              onChange={(event) => setName(event.target.value)}
            />
            {existing && (
              <p className="hint" data-tone={fixedName === null ? "warn" : undefined}>
                It exists already, so this will change it.
              </p>
            )}
          </div>
          <div className="field">
            <label htmlFor="target">Target</label>
            <select
              id="target"
              required
              value={target}
              onChange={(event) => setTarget(event.target.value)}
            >
              {targets.map((it) => (
                <option key={it}>{it}</option>
              ))}
            </select>
            {targets.length === 0 && (
              <p className="hint" data-tone="bad">
                Your token may use no target.
              </p>
            )}
          </div>
        </div>
        {declared.isPending && <Loading />}
        {fields.length > 0 && (
          <div className="body stack">
            <h2>Inputs</h2>
            {fields.map((input) => (
              <InputField
                key={input.name}
                input={input}
                value={typed.get(input.name) ?? ""}
                error={errorOf(input.name)}
                withheld={isMasked(present.get(input.name))}
                onChange={(text) => setEdits(new Map(edits).set(input.name, text))}
              />
            ))}
          </div>
        )}
        <div className="body stack">
          <Failure
            error={check.error ?? history.error ?? (refused.length > 0 ? null : planner.error)}
          />
          {check.data && (
            <Verdict report={check.data} errors={errors} warnings={diagnostics.length - errors} />
          )}
          <button
            className="button primary"
            disabled={
              !check.data?.ok ||
              unreadable.size > 0 ||
              history.isLoading ||
              planner.pending !== undefined
            }
          >
            {planner.pending ? (
              "Planning…"
            ) : (
              <>
                Review the plan
                <ArrowRight />
              </>
            )}
          </button>
        </div>
      </form>
      <div className="stack">
        <Source key={contents.digest} contents={contents} diagnostics={diagnostics} />
        <Upload
          compact
          name={contents.name}
          onUploaded={(next) => {
            planner.reset();
            onUploaded(next);
          }}
        />
      </div>
    </div>
  );
}

function Verdict({
  report,
  errors,
  warnings,
}: {
  report: CheckReport;
  errors: number;
  warnings: number;
}) {
  if (errors > 0) return <Notice tone="bad" title={`${count(errors, "error")} to mend first`} />;
  return (
    <Notice
      tone={warnings > 0 ? "warn" : "good"}
      title={warnings > 0 ? count(warnings, "warning") : "No mistakes found"}
    >
      {count(report.resources.length, "resource")}, in the {report.format} format.
    </Notice>
  );
}
