/** @import { Json, Request } from "./types.js" */

/**
 * A request with every field, however many the host left out.
 * @param {Record<string, Json>} given
 * @returns {Request}
 */
export function requestFrom(given) {
  return {
    type: "",
    name: "",
    deployment: "",
    id: "",
    key: "",
    replay: false,
    unknown: [],
    secret: [],
    previous: null,
    changed_files: [],
    state: null,
    import: null,
    ...given,
    config: given.config ?? {},
    target: { name: "", provider: "", settings: {}, ...given.target },
  };
}
