// JSON pointers and the blueprint's paths, which nest in the same way.

/**
 * The JSON pointer to `key` under `parent`, for a key that may hold `/` or `~`.
 * @param {string} parent
 * @param {string | number} key
 */
export function pointer(parent, key) {
  return `${parent}/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;
}

/** @type {(inner: string, outer: string) => boolean} */
export const isWithin = (inner, outer) => !outer || `${inner}/`.startsWith(`${outer}/`);

/**
 * A path as the host spells it.
 * @param {string} path
 */
export function clean(path) {
  /** @type {string[]} */
  const parts = [];
  for (const part of path.split("/")) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return parts.join("/");
}
