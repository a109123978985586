import { ChevronRight } from "lucide-react";

import type { TypeSpec } from "../api/types";
import { asYaml } from "../ui/format";
import { Prose } from "../ui/Prose";
import { asSchema, properties, typeName } from "./jsonSchema";

export function TypeDocs({ name, spec, open }: { name: string; spec: TypeSpec; open: boolean }) {
  const traits = [
    spec.portable && "portable",
    spec.machine && "machine",
    spec.needs_machine && "runs on a machine",
  ];
  const [example] = spec.examples;
  return (
    <details className="card type" open={open}>
      <summary className="heading">
        <strong className="mono">{name}</strong>
        {traits.map(
          (trait) =>
            trait && (
              <span key={trait} className="tag">
                {trait}
              </span>
            ),
        )}
        <ChevronRight />
      </summary>
      <div className="body stack">
        <p>
          <Prose text={spec.description} />
        </p>
        {spec.aliases.length > 0 && (
          <p className="muted">It also answers to {spec.aliases.join(", ")}.</p>
        )}
        <Properties title="Properties" of={spec.config} />
        <Properties title="Outputs" of={spec.outputs} />
        {example !== undefined && (
          <div>
            <h3>Example</h3>
            <pre>
              {asYaml({
                type: name,
                ...(spec.needs_machine && { on: "some_machine" }),
                with: example,
              })}
            </pre>
          </div>
        )}
      </div>
    </details>
  );
}

function Properties({ title, of }: { title: string; of: unknown }) {
  const all = properties(asSchema(of));
  if (all.length === 0) return null;
  return (
    <div>
      <h3>{title}</h3>
      <dl className="properties">
        {all.map(({ path, depth, required, schema }) => (
          <div key={path}>
            <dt style={{ paddingLeft: `${depth}rem` }}>
              <span className="mono">{path}</span>
              <span className="hint">
                {[typeName(schema), required && "required", schema["x-secret"] && "secret"]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
            </dt>
            <dd>
              <Prose text={schema.description ?? ""} />{" "}
              {schema["x-effect"] && <span className="tag">on change: {schema["x-effect"]}</span>}
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}
