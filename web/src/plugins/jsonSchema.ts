/** Puts the parts of JSON Schema that plugins and inputs use into words. */

export interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  const?: unknown;
  anyOf?: unknown[];
  oneOf?: unknown[];
  items?: unknown;
  properties?: Record<string, unknown>;
  additionalProperties?: unknown;
  required?: string[];
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  pattern?: string;
  "x-effect"?: string;
  "x-secret"?: boolean;
}

/** `true`, which accepts anything, is a schema too. */
export const asSchema = (json: unknown): Schema =>
  typeof json === "object" && json !== null ? json : {};

const variants = (schema: Schema) => (schema.anyOf ?? schema.oneOf ?? []).map(asSchema);

function typeNames(schema: Schema): string[] {
  if (schema.enum) return schema.enum.map((it) => JSON.stringify(it));
  if (schema.const !== undefined) return [JSON.stringify(schema.const)];
  if (variants(schema).length > 0) return variants(schema).flatMap(typeNames);
  const of = (kind: string, inner: unknown) => {
    const name = typeName(asSchema(inner));
    return name === "any" ? kind : `${kind} of ${name.includes("|") ? `(${name})` : name}`;
  };
  return [schema.type ?? "any"]
    .flat()
    .map((type) =>
      type === "array"
        ? of("list", schema.items)
        : type === "object"
          ? of("map", schema.additionalProperties)
          : type,
    );
}

export const typeName = (schema: Schema) =>
  [...new Set(typeNames(schema))].filter((name) => name !== "null").join(" | ") || "null";

export function constraints({ minimum, maximum, minLength, maxLength, pattern }: Schema) {
  return [
    minimum !== undefined && `at least ${minimum}`,
    maximum !== undefined && `at most ${maximum}`,
    minLength !== undefined && `at least ${minLength} characters`,
    maxLength !== undefined && `at most ${maxLength} characters`,
    pattern !== undefined && `matches \`${pattern}\``,
  ].filter((words) => words !== false);
}

export interface Property {
  path: string;
  depth: number;
  required: boolean;
  schema: Schema;
}

/** Every property at any depth, each followed by its own. */
export function properties(schema: Schema, parent = "", depth = 0): Property[] {
  const own = Object.entries(schema.properties ?? {}).flatMap(([name, json]) => {
    const [path, inner] = [parent ? `${parent}.${name}` : name, asSchema(json)];
    return [
      { path, depth, required: schema.required?.includes(name) ?? false, schema: inner },
      ...properties(inner, path, depth + 1),
    ];
  });
  const items = schema.items ? properties(asSchema(schema.items), `${parent}[]`, depth) : [];
  const all = [
    ...own,
    ...items,
    ...variants(schema).flatMap((it) => properties(it, parent, depth)),
  ];
  return [...new Map(all.map((it) => [it.path, it])).values()];
}
