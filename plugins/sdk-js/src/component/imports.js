// The host's capabilities.

/** @import { Command, Imports } from "../types.js" */
import { run, spawn } from "mortise:plugin/exec@1.0.0";
import { read, walk } from "mortise:plugin/files@1.0.0";
import { line } from "mortise:plugin/log@1.0.0";
import { issue, received } from "mortise:plugin/signals@1.0.0";
import { ask } from "./failures.js";
import { send } from "./wasi-http.js";

/** @type {Imports} */
export const imports = {
  line,
  send,
  read: (path) => ask(() => read(path)),
  walk: (folder) => ask(() => walk(folder)),
  issue: (seconds) => ask(() => issue(seconds)),
  received: (url) => ask(() => received(url)),
  run: (command) => ask(() => run(lower(command))),
  spawn(key, command) {
    const job = ask(() => spawn(key, lower(command)));
    return job.tag === "exited" ? job.val : job.tag;
  },
};

/** @param {Command} command */
function lower({ arguments: words, environment = {}, uploads = [], sudo = false }) {
  return {
    arguments: words,
    environment: Object.entries(environment),
    uploads: uploads.map(({ path, content, mode = 0o600 }) => ({ path, content, mode })),
    sudo,
  };
}
