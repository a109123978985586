/** @import { Command, Json } from "./types.js" */
import { host } from "./host.js";

/**
 * Shows a progress line. The host masks secrets in it.
 * @param {string} text
 */
export function log(text) {
  host().line(String(text));
}

/** The blueprint's own files, read-only. Paths are relative to the blueprint, with `/`. */
export const files = {
  /** @param {string} path */
  read: (path) => host().read(path),
  /**
   * The paths of all files under a folder, at any depth, in order.
   * @param {string} folder
   */
  walk: (folder) => host().walk(folder),
};

/** Commands in the resource's private folder, on the machine that its `on` names. */
export const exec = {
  /**
   * Runs a short command to its end.
   * @param {Command} command
   */
  run: (command) => host().run(command),
  /**
   * Starts a detached job, unless one ever started under this key. Wait with `{ job: key }`.
   * @param {string} key
   * @param {Command} command
   */
  spawn: (key, command) => host().spawn(key, command),
};

/** Callbacks from machines. */
export const signals = {
  /**
   * A signed URL that belongs to this resource, and expires after so long.
   * @param {number} seconds
   */
  issue: (seconds) => host().issue(seconds),
  /**
   * The bodies sent to it so far, oldest first. Wait for another with `{ signal: url }`.
   * @param {string} url
   * @returns {Json[]}
   */
  received: (url) =>
    host()
      .received(url)
      .map((body) => JSON.parse(body)),
};
