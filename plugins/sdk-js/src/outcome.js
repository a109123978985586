/** @import { Done, Json, Pending, Wake } from "./types.js" */

/**
 * The step is finished. With no outputs the last ones stay; `create` must give them.
 * @template [Outputs=never]
 * @param {Json} [state]
 * @param {Outputs} [outputs]
 * @returns {Done<Outputs>}
 */
export function done(state = null, outputs) {
  return { is: "done", state, outputs };
}

/**
 * The step is to be called again with this state.
 * @param {Json} state
 * @param {string} why Completes "waiting for ...".
 * @param {Wake} wake
 * @returns {Pending}
 */
export function pending(state, why, wake) {
  return { is: "pending", state: state ?? null, why, wake };
}
