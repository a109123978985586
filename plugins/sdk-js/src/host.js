/** @import { Imports } from "./types.js" */

/** @type {Imports | undefined} */
let connected;

/** @param {Imports} imports */
export function connect(imports) {
  connected = imports;
}

export function host() {
  if (connected) return connected;
  throw new Error("there is no host: in a test, make a `Host` from `mortise-sdk/fake` first");
}
