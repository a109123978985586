// Routes each exported function to the type that the request names. Only jco can load this.

/** @import { Plugin } from "../plugin.js" */
/** @import { ResourceType } from "../resource-type.js" */
/** @import { Request, Step } from "../types.js" */
import { connect } from "../host.js";
import { requestFrom } from "../request.js";
import { lower } from "./failures.js";
import { imports } from "./imports.js";

/**
 * The objects that jco looks for: `lifecycle`, `preflight` and `migration`.
 * @param {Plugin} plugin
 */
export function exportsOf(plugin) {
  connect(imports);
  provideConsole();
  const manifest = JSON.stringify(plugin.manifest);

  /** @type {(text: string, call: (type: ResourceType, request: Request) => unknown) => string} */
  const answer = (text, call) => {
    try {
      const request = requestFrom(JSON.parse(text));
      return JSON.stringify(call(plugin.typeNamed(request.type), request) ?? null);
    } catch (error) {
      throw lower(error);
    }
  };

  /** @type {(name: Step) => (text: string) => object} */
  const step = (name) => (text) => {
    try {
      const request = requestFrom(JSON.parse(text));
      return lowerOutcome(plugin.typeNamed(request.type).step(name, request));
    } catch (error) {
      return { tag: "failed", val: lower(error) };
    }
  };

  return {
    lifecycle: {
      describe: () => manifest,
      /** @param {string} text */
      validate: (text) => answer(text, (type, request) => type.check("validate", request)),
      /** @param {string} text */
      diff: (text) => answer(text, (type, request) => type.diff(request)),
      create: step("create"),
      configure: step("configure"),
      start: step("start"),
      stop: step("stop"),
      update: step("update"),
      delete: step("delete"),
      /** @param {string} text */
      read(text) {
        const observed = answer(text, (type, request) => type.read(request));
        return observed === "null" ? null : observed;
      },
    },
    preflight: {
      /** @param {string} text */
      preflight: (text) => answer(text, (type, request) => type.check("preflight", request)),
    },
    migration: {
      /** @type {(text: string, fromVersion: string) => string} */
      migrate: (text, fromVersion) =>
        answer(text, (type, request) => type.migrate(request, fromVersion)),
    },
  };
}

/** @param {ReturnType<ResourceType["step"]>} outcome */
function lowerOutcome(outcome) {
  const state = JSON.stringify(outcome.state);
  if (outcome.is === "done") {
    const outputs = outcome.outputs ? JSON.stringify(outcome.outputs) : null;
    return { tag: "done", val: { state, outputs } };
  }
  const [[tag, val]] = Object.entries(outcome.wake);
  return { tag: "pending", val: { state, why: outcome.why, wake: { tag, val } } };
}

function provideConsole() {
  /** @param {unknown} it */
  const show = (it) => (typeof it === "object" && !(it instanceof Error) ? JSON.stringify(it) : it);
  /** @param {unknown[]} parts */
  const log = (...parts) => imports.line(parts.map(show).join(" "));
  Object.assign(globalThis, { console: { debug: log, error: log, info: log, log, warn: log } });
}
