import { useId } from "react";

import type { DeclaredInput } from "../api/types";
import { asSchema, constraints, typeName } from "../plugins/jsonSchema";
import { Prose } from "../ui/Prose";
import { choices, toTyped } from "./inputs";

interface Props {
  input: DeclaredInput;
  value: string;
  error: string | undefined;
  /** The deployment has a value for it that cannot be read back. */
  withheld: boolean;
  onChange: (value: string) => void;
}

export function InputField({ input, value, error, withheld, onChange }: Props) {
  const id = useId();
  const schema = asSchema(input.schema);
  const options = choices(input);
  const fallback = input.required
    ? ""
    : input.secret
      ? "has a default"
      : input.default === null
        ? "optional"
        : toTyped(input, input.default);
  const shared = {
    id,
    value,
    required: input.required,
    "aria-invalid": error !== undefined,
    "aria-describedby": `${id}-about`,
    onChange: (event: { target: { value: string } }) => onChange(event.target.value),
  };
  const limits = options ? [] : constraints(schema);
  const structured = schema.type === "array" || schema.type === "object";
  return (
    <div className="field">
      <div className="row spread">
        <label className="mono" htmlFor={id}>
          {input.name}
        </label>
        <span className="hint">
          {[
            input.required && "required",
            input.secret && "secret",
            typeName({ ...schema, enum: undefined }),
          ]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </div>
      {input.secret ? (
        <input
          {...shared}
          type="password"
          autoComplete="new-password"
          placeholder={fallback}
          // A one-line field would drop the line breaks of a pasted key.
          onPaste={(event) => {
            const text = event.clipboardData.getData("text");
            if (!text.trim().includes("\n")) return;
            event.preventDefault();
            onChange(text);
          }}
        />
      ) : options ? (
        <select {...shared}>
          <option value="">{input.required ? "Choose…" : `Default (${fallback})`}</option>
          {options
            .map((option) => toTyped(input, option))
            .map((text) => (
              <option key={text} value={text}>
                {text}
              </option>
            ))}
        </select>
      ) : (
        <textarea
          {...shared}
          spellCheck={false}
          placeholder={fallback}
          rows={Math.min(8, Math.max(structured ? 2 : 1, (value || fallback).split("\n").length))}
        />
      )}
      <div id={`${id}-about`}>
        {input.description && (
          <p className="hint">
            <Prose text={input.description} />
          </p>
        )}
        {(structured || limits.length > 0) && (
          <p className="hint">
            <Prose text={[...(structured ? ["YAML or JSON"] : []), ...limits].join(", ")} />
          </p>
        )}
        {withheld && value === "" && (
          <p className="hint" data-tone="warn">
            The present value cannot be read back. Enter it again
            {!input.required && ", or the default applies"}.
          </p>
        )}
        {error !== undefined && (
          <p className="hint" data-tone="bad">
            <Prose text={error} />
          </p>
        )}
      </div>
    </div>
  );
}
