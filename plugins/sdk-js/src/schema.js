// Schemas as the manifest states them, and configs as a step sees them.

/** @import { Json, Properties, Schema } from "./types.js" */
import { pointer } from "./paths.js";

/**
 * An object with just these properties, at any depth.
 * @param {Properties} properties
 * @returns {Schema}
 */
export function objectSchema(properties) {
  return close({ type: "object", properties });
}

/** @type {(schema: Schema) => Schema} */
function close(schema) {
  const closed = { ...schema };
  for (const keyword of ["items", "additionalProperties"]) {
    if (isObject(schema[keyword])) closed[keyword] = close(schema[keyword]);
  }
  if (schema.properties) {
    const entries = Object.entries(schema.properties);
    closed.properties = Object.fromEntries(entries.map(([name, it]) => [name, close(it)]));
    closed.required ??= entries.filter(([, it]) => !("default" in it)).map(([name]) => name);
    closed.additionalProperties ??= false;
  }
  return closed;
}

/**
 * The value with its defaults, and a stand-in at each of the JSON pointers in `unknown`.
 * @param {Json} value
 * @param {Schema} schema
 * @param {string[]} unknown
 * @returns {Json}
 */
export function complete(value, schema, unknown, place = "") {
  if (unknown.includes(place)) return standIn(schema);
  /** @type {(inner: Json, shape: Json, key: string | number) => Json} */
  const within = (inner, shape, key) => complete(inner, shape || {}, unknown, pointer(place, key));
  if (Array.isArray(value)) return value.map((item, at) => within(item, schema.items, at));
  if (!isObject(value)) return value;

  /** @type {Properties} */
  const properties = schema.properties ?? {};
  const defaults = Object.entries(properties)
    .filter(([name, it]) => "default" in it && !Object.hasOwn(value, name))
    .map(([name, it]) => [name, it.default]);
  return Object.fromEntries(
    [...Object.entries(value), ...defaults].map(([name, inner]) => [
      name,
      within(inner, properties[name] ?? schema.additionalProperties, name),
    ]),
  );
}

/** @type {(schema: Schema) => Json} */
function standIn(schema) {
  const stated = schema.examples?.[0] ?? schema.const ?? schema.enum?.[0];
  if (stated !== undefined) return stated;
  switch ([schema.type].flat()[0]) {
    case "string":
      return "";
    case "boolean":
      return false;
    case "integer":
    case "number":
      return schema.minimum ?? 0;
    case "array":
      return [];
    case "object":
      return Object.fromEntries(
        Object.entries(schema.properties ?? {}).map(([name, it]) => [name, standIn(it)]),
      );
    default:
      return null;
  }
}

/** @type {(value: Json) => boolean} */
export const isObject = (value) => typeof value === "object" && value !== null;
