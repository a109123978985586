// What it takes to get from one config to another, by the schema's annotations.

/** @import { Diff, Effect, Json, Properties, Request } from "./types.js" */
import { clean, isWithin, pointer } from "./paths.js";
import { isObject } from "./schema.js";

/**
 * @param {Request} request
 * @param {Properties} config
 * @param {Properties} outputs
 * @param {Effect} unannotated
 * @returns {Diff}
 */
export function byAnnotations(request, config, outputs, unannotated) {
  const [old, fresh] = [request.previous ?? {}, request.config];
  const paths = Object.keys(config).filter((name) => config[name]["x-path"]);
  /** @type {(name: string, file: string) => boolean} */
  const names = (name, file) =>
    [old[name], fresh[name]]
      .flat()
      .some((it) => typeof it === "string" && isWithin(file, clean(it)));
  // A file that no property names was reached through another, and could be any one's.
  const strayFile = request.changed_files.some((file) => !paths.some((it) => names(it, file)));

  /** @type {Diff["changes"]} */
  const changes = [];
  /** @type {string[]} */
  const altered = [];
  for (const [name, schema] of Object.entries(config)) {
    const [place, isPath] = [pointer("", name), paths.includes(name)];
    const changed =
      request.unknown.some((it) => isWithin(it, place) || isWithin(place, it)) ||
      !same(old[name] ?? schema.default ?? null, fresh[name] ?? schema.default ?? null) ||
      (isPath && request.changed_files.some((file) => names(name, file))) ||
      (strayFile && (fresh[name] ?? null) !== null && (isPath || paths.length === 0));
    const effect = schema["x-effect"] ?? unannotated;
    if (!changed || effect === "none") continue;
    changes.push({ property: name, effect });
    altered.push(...(schema["x-alters"] ?? Object.keys(outputs)));
  }
  return { changes, unknown_outputs: [...new Set(altered)].sort() };
}

/** @type {(one: Json, other: Json) => boolean} */
function same(one, other) {
  if (!isObject(one) || !isObject(other)) return one === other;
  const keys = Object.keys(one);
  return (
    Array.isArray(one) === Array.isArray(other) &&
    keys.length === Object.keys(other).length &&
    keys.every((key) => same(one[key], other[key]))
  );
}
