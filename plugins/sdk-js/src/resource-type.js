/** @import { Behaviour, Description, Json, Properties, Request, Step, Values } from "./types.js" */
import { byAnnotations } from "./diff.js";
import { isWithin } from "./paths.js";
import { complete, objectSchema } from "./schema.js";

const STEPS = /** @type {const} */ (["create", "configure", "start", "stop", "update", "delete"]);
const HOOKS = /** @type {const} */ (["validate", "read", "preflight"]);
const FACTS = ["description", "examples", "aliases", "machine", "needs_machine", "delete_first"];
const KEYS = ["name", "config", "outputs", "diff", "migrate", ...STEPS, ...HOOKS, ...FACTS];

/**
 * A resource type. Its manifest lists just the steps that it is given.
 * @template {Properties} const Config
 * @template {Properties} const Outputs
 * @param {Description<Config, Outputs> & Behaviour<Values<Config>, NoInfer<Values<Outputs>>>} definition
 */
export function resourceType(definition) {
  return new ResourceType(definition);
}

/** Carries a request as the host wrote it to a type's functions. */
export class ResourceType {
  #definition;

  /** @param {Description<Properties, Properties> & Behaviour<Json, Json>} definition */
  constructor(definition) {
    // A misspelt step would otherwise never be called.
    const stray = Object.keys(definition).find((key) => !KEYS.includes(key));
    if (stray) throw new TypeError(`a resource type has no \`${stray}\`, only ${KEYS.join(", ")}`);
    this.#definition = definition;
    this.name = definition.name;
    this.spec = {
      ...Object.fromEntries(Object.entries(definition).filter(([key]) => FACTS.includes(key))),
      config: objectSchema(definition.config),
      outputs: objectSchema(definition.outputs),
      steps: STEPS.filter((step) => definition[step]),
      hooks: HOOKS.filter((hook) => definition[hook]),
    };
  }

  /**
   * @param {"validate" | "preflight"} hook
   * @param {Request} request
   */
  check(hook, request) {
    const findings = this.#definition[hook] ? this.#call(hook, request) : [];
    return /** @type {import("./types.js").Finding[]} */ (findings).filter(
      ({ property = "" }) => !request.unknown.some((it) => isWithin(property, it)),
    );
  }

  /** @param {Request} request */
  diff(request) {
    const { config, outputs, update, diff } = this.#definition;
    const annotated = byAnnotations(request, config, outputs, update ? "update" : "replace");
    return diff ? diff(request, annotated) : annotated;
  }

  /**
   * @param {Step} step
   * @param {Request} request
   * @returns {import("./types.js").Done<Json> | import("./types.js").Pending}
   */
  step(step, request) {
    const outcome = this.#call(step, request);
    if (outcome?.is === "done" || outcome?.is === "pending") return outcome;
    throw new TypeError(`\`${step}\` must return done(...) or pending(...)`);
  }

  /**
   * @param {Request} request
   * @returns {import("./types.js").Observed | null}
   */
  read(request) {
    return this.#call("read", request) ?? null;
  }

  /**
   * @param {Request} request
   * @param {string} fromVersion
   */
  migrate({ state }, fromVersion) {
    const { migrate } = this.#definition;
    return migrate && state !== null ? migrate(state, fromVersion) : state;
  }

  /**
   * @param {Step | typeof HOOKS[number]} name
   * @param {Request} request
   * @returns {Json}
   */
  #call(name, request) {
    /** @type {((request: Request) => Json) | undefined} */
    const run = this.#definition[name];
    if (!run) throw new TypeError(`the type \`${this.name}\` has no \`${name}\``);
    const config = complete(request.config, this.spec.config, request.unknown);
    const answer = run({ ...request, config });
    if (answer instanceof Promise) throw new TypeError(`\`${name}\` cannot be async`);
    return answer;
  }
}
