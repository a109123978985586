/** @import { FailureKind, Json } from "./types.js" */

/** Why a call did not work. */
export class Failure extends Error {
  /**
   * @param {FailureKind} kind
   * @param {string} message The cause, in one sentence.
   * @param {object} [more]
   * @param {string} [more.hint] What the user can do about it.
   * @param {string} [more.property] A JSON pointer to the property at fault.
   * @param {string} [more.detail] What was seen, such as the last lines of output.
   * @param {Json} [more.state] What to remember of an object that is half made.
   */
  constructor(kind, message, { hint, property, detail, state } = {}) {
    super(message);
    this.kind = kind;
    this.hint = hint;
    this.property = property;
    this.detail = detail;
    this.state = state;
  }
}
