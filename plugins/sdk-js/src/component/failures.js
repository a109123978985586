// Failures, to and from the contract's.

/** @import { Json } from "../types.js" */
import { Failure } from "../failure.js";

/**
 * Any other error is fatal, and says where it was thrown: a trap would say nothing.
 * @param {unknown} error
 */
export function lower(error) {
  const stack = error instanceof Error ? error.stack : undefined;
  const { kind, message, hint, property, detail, state } =
    error instanceof Failure
      ? error
      : new Failure("fatal", `the plugin threw ${error}`, { detail: stack });
  return {
    kind,
    message,
    hint: hint ?? null,
    property: property ?? null,
    detail: detail ?? null,
    state: (state ?? null) === null ? null : JSON.stringify(state),
  };
}

/**
 * The error result that an import threw. Anything else, such as a wrong argument, goes on up.
 * @param {Json} thrown
 * @returns {Json}
 */
export function payload(thrown) {
  if (Object.hasOwn(thrown, "payload")) return thrown.payload;
  throw thrown;
}

/**
 * Calls the host.
 * @template Answer
 * @param {() => Answer} call
 */
export function ask(call) {
  try {
    return call();
  } catch (thrown) {
    const { kind, message, hint, property, detail } = payload(thrown);
    throw new Failure(kind, message, { hint, property, detail });
  }
}
