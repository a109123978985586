// Write Mortise resource types in JavaScript.

export { exec, files, log, signals } from "./capabilities.js";
export { Failure } from "./failure.js";
export * as http from "./http.js";
export { done, pending } from "./outcome.js";
export { pointer } from "./paths.js";
export { Plugin } from "./plugin.js";
export { resourceType } from "./resource-type.js";
export { decode, encode } from "./utf8.js";

/**
 * @template Config
 * @typedef {import("./types.js").Request<import("./types.js").Values<Config>>} Request
 *   A request to a type whose `config` is this.
 */
/** @typedef {import("./types.js").Command} Command */
/** @typedef {import("./types.js").Finding} Finding */
/** @typedef {import("./types.js").HttpAnswer} HttpAnswer */
/** @typedef {import("./types.js").HttpRequest} HttpRequest */
