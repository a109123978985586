// A host for ordinary unit tests: files in memory, and scripted machines and servers.

/** @import { Plugin } from "./plugin.js" */
/** @import { ResourceType } from "./resource-type.js" */
/** @import { Command, Exit, HttpAnswer, HttpRequest, Job, Json, Request, Step } from "./types.js" */
import { Failure } from "./failure.js";
import { connect } from "./host.js";
import { clean, isWithin } from "./paths.js";
import { requestFrom } from "./request.js";
import { encode } from "./utf8.js";

/** A step that is still pending after this many calls is taken to be stuck. */
const PATIENCE = 1000;

let namesGiven = 0;
const freshName = () => (++namesGiven).toString(16).padStart(32, "0");

/** @type {(value: Json) => Json} */
const carried = (value) => JSON.parse(JSON.stringify(value ?? null));

/** One object, driven through its life as the engine would drive it. */
class FakeObject {
  #type;
  /** @type {Json} */
  outputs = null;

  /**
   * @param {ResourceType} type
   * @param {Request} request
   */
  constructor(type, request) {
    this.#type = type;
    /** What the next call is given. Set its `unknown`, `changed_files`, `state` or `import`. */
    this.request = request;
  }

  validate() {
    return this.#type.check("validate", this.request);
  }

  preflight() {
    return this.#type.check("preflight", this.request);
  }

  /** An object with `state`, `outputs` and `config`, or null if it is gone. */
  read() {
    return carried(this.#type.read(this.request));
  }

  /** @param {string} fromVersion */
  migrate(fromVersion) {
    this.request.state = carried(this.#type.migrate(this.request, fromVersion));
  }

  /** @param {Json} config */
  diff(config) {
    return this.#type.diff({ ...this.request, config, previous: this.request.config });
  }

  up() {
    this.#runListed("create", "configure", "start");
  }

  down() {
    this.#runListed("stop", "delete");
  }

  /**
   * Takes the steps that the diff asks for, and returns its greatest effect.
   * @param {Json} config
   */
  change(config) {
    const { changes } = this.diff(config);
    const effect = ["replace", "restart", "update"].find((greatest) =>
      changes.some((change) => change.effect === greatest),
    );
    if (effect === "restart") this.#runListed("stop");
    if (effect === "replace") this.down();
    Object.assign(this.request, { previous: this.request.config, config });
    if (effect === "update") this.#runListed("update");
    if (effect === "restart") this.#runListed("update", "configure", "start");
    if (effect === "replace") {
      Object.assign(this.request, { id: freshName(), state: null });
      this.up();
    }
    this.request.changed_files = [];
    return effect ?? null;
  }

  /**
   * Calls a step under a new key until it is no longer pending, without waiting.
   * @param {Step} step
   */
  run(step) {
    this.request.key = freshName();
    for (let calls = 0; calls < PATIENCE; calls++) {
      if (!this.call(step)) return;
    }
    throw new Failure("fatal", `\`${step}\` is still pending`);
  }

  /**
   * Calls a step once under the present key, and returns what it waits for, if anything.
   * @param {Step} step
   */
  call(step) {
    try {
      const outcome = this.#type.step(step, this.request);
      this.request.state = carried(outcome.state);
      if (outcome.is === "pending") return outcome.wake;
      if (outcome.outputs) this.outputs = carried(outcome.outputs);
      return null;
    } catch (error) {
      if (error instanceof Failure) this.request.state = carried(error.state ?? this.request.state);
      throw error;
    }
  }

  /** @param {Step[]} steps */
  #runListed(...steps) {
    for (const step of steps) {
      if (this.#type.spec.steps.includes(step)) this.run(step);
    }
  }
}

/**
 * How a command ends, for a test's machine.
 * @param {{ status?: number, stdout?: string, stderr?: string, outputs?: string }} [end]
 * @returns {Exit}
 */
export function exit({ status = 0, stdout = "", stderr = "", outputs = "" } = {}) {
  return { status, stdout: encode(stdout), stderr: encode(stderr), outputs: encode(outputs) };
}

/** The newest one serves every call. */
export class Host {
  #plugin;
  /** @type {Map<string, Job>} */
  #jobs = new Map();
  /**
   * By each URL that was issued, the bodies sent to it. Push to send one.
   * @type {Record<string, Json[]>}
   */
  signals = {};
  /** @type {Command[]} */
  commands = [];
  /** @type {HttpRequest[]} */
  requests = [];
  /** @type {string[]} */
  log = [];

  /**
   * @param {Plugin} plugin
   * @param {object} [world]
   * @param {Record<string, string>} [world.files]
   * @param {(command: Command) => Job} [world.machine] Says how each command ends. A job is
   *   running when it is first spawned, and has ended by the next time.
   * @param {(request: HttpRequest) => HttpAnswer} [world.server] Answers every HTTP request.
   */
  constructor(plugin, { files = {}, machine, server } = {}) {
    this.#plugin = plugin;
    this.files = files;
    this.machine = machine;
    this.server = server;
    connect(this);
  }

  /**
   * An object that is yet to be created.
   * @param {string} type
   * @param {Json} config
   */
  object(type, config) {
    const names = { name: "example", deployment: "test", id: freshName(), key: freshName() };
    const target = { name: "test", provider: this.#plugin.manifest.name };
    const request = requestFrom({ type, config, target, ...names });
    return new FakeObject(this.#plugin.typeNamed(type), request);
  }

  /** @param {string} text */
  line(text) {
    this.log.push(text);
  }

  /** @param {string} path */
  read(path) {
    if (Object.hasOwn(this.files, clean(path))) return encode(this.files[clean(path)]);
    throw new Failure("not-found", `there is no file \`${path}\``);
  }

  /** @param {string} folder */
  walk(folder) {
    const under = clean(folder);
    return Object.keys(this.files)
      .filter((path) => path !== under && isWithin(path, under))
      .sort();
  }

  /** @param {Command} command */
  run(command) {
    const end = this.#execute(command);
    if (typeof end === "string") throw new Failure("transient", "the command did not end");
    return end;
  }

  /**
   * @param {string} key
   * @param {Command} command
   */
  spawn(key, command) {
    const end = this.#jobs.get(key);
    if (!end) this.#jobs.set(key, this.#execute(command));
    return end ?? "running";
  }

  /** @param {HttpRequest} request */
  send(request) {
    if (!this.server) throw new Failure("denied", "the test gave the fake host no server");
    this.requests.push(request);
    return this.server(request);
  }

  issue() {
    const url = `http://mortise.invalid/signals/${freshName()}`;
    this.signals[url] = [];
    return url;
  }

  /** @param {string} url */
  received(url) {
    if (!this.signals[url]) throw new Failure("not-found", "this deployment issued no such URL");
    return this.signals[url].map((body) => JSON.stringify(body));
  }

  /** @param {Command} command */
  #execute(command) {
    if (!this.machine) throw new Failure("denied", "the test gave the fake host no machine");
    this.commands.push(command);
    return this.machine(command);
  }
}
