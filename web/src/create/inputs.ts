/** Between a blueprint's inputs and the text in a form. The server checks every constraint. */

import { parse } from "yaml";

import type { DeclaredInput, Diagnostic } from "../api/types";
import { asSchema } from "../plugins/jsonSchema";
import { asText, asYaml } from "../ui/format";

export type Typed = ReadonlyMap<string, string>;

/** The values that an input can have, if they are few enough to choose from. */
export function choices({ schema }: DeclaredInput): unknown[] | undefined {
  const { enum: allowed, type } = asSchema(schema);
  return allowed ?? (type === "boolean" ? [true, false] : undefined);
}

export const isText = ({ schema }: DeclaredInput) => asSchema(schema).type === "string";

export const toTyped = (input: DeclaredInput, value: unknown) =>
  isText(input) ? asText(value) : asYaml(value);

/** A field that is left empty gives no value, so that the input's default applies. */
export function readForm(inputs: DeclaredInput[], typed: Typed) {
  const values = new Map<string, unknown>();
  const unreadable = new Set<string>();
  for (const input of inputs) {
    const text = typed.get(input.name) ?? "";
    if (text === "") continue;
    // A secret is typed blind, where nobody would see YAML take `#` for a comment.
    const verbatim = isText(input) || (input.secret && asSchema(input.schema).type === undefined);
    try {
      values.set(input.name, verbatim ? text : parse(text, { logLevel: "error" }));
    } catch {
      unreadable.add(input.name);
    }
  }
  return { values: Object.fromEntries(values), unreadable };
}

export const isAbout =
  (name: string) =>
  ({ code, message }: Diagnostic) =>
    code.endsWith("-input") && message.includes(`input \`${name}\``);
