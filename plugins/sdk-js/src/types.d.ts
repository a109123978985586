/** The shapes of the contract, and the types that follow from a schema. */

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- as JSON.parse gives it
export type Json = any;

/** From least to most: `update`; `stop`, `update`, `configure` and `start`; a new object. */
export type Effect = "update" | "restart" | "replace";
export type Step = "create" | "configure" | "start" | "stop" | "update" | "delete";

/** The host tries again after `conflict`, `throttled` and `transient`, and after no other. */
export type FailureKind =
  "invalid" | "denied" | "not-found" | "conflict" | "throttled" | "transient" | "fatal";

/** A JSON Schema. */
export interface Schema {
  description?: string;
  default?: Json;
  /** What a change takes. By default `update` if the type has that step, and `replace` if not. */
  "x-effect"?: Effect | "none";
  /** The outputs that an update or restart may alter. By default, all. */
  "x-alters"?: readonly string[];
  /** It names files or folders, and changes when their content does. */
  "x-path"?: boolean;
  /** It may be left out of `create`, so that two resources can refer to each other. */
  "x-late"?: boolean;
  /** An output that is masked wherever it goes. */
  "x-secret"?: boolean;
  [keyword: string]: Json;
}

export type Properties = Record<string, Schema>;
export type Values<P> = { -readonly [Name in keyof P]: Value<P[Name]> };

type Value<S> = S extends { enum: readonly (infer Choice)[] }
  ? Choice
  : S extends { type: infer Type }
    ? OfType<Type extends readonly (infer One)[] ? One : Type, S>
    : Json;

type OfType<Type, S> = Type extends keyof Scalars
  ? Scalars[Type]
  : Type extends "array"
    ? (S extends { items: infer Item } ? Value<Item> : Json)[]
    : S extends { properties: infer P }
      ? Values<P>
      : Record<string, S extends { additionalProperties: infer Rest } ? Value<Rest> : Json>;

interface Scalars {
  string: string;
  integer: number;
  number: number;
  boolean: boolean;
  null: null;
}

export interface Request<Config = Json> {
  type: string;
  /** The resource's address in its blueprint. */
  name: string;
  deployment: string;
  /** Names this one object for its whole life. Put it on what you create. */
  id: string;
  /** Names this one step, however often it is called. Use it as a client token or job key. */
  key: string;
  /** An earlier call may have acted unrecorded. It is false again after `pending`. */
  replay: boolean;
  /** In `validate` and `preflight`, a stand-in of its type takes an unknown value's place. */
  config: Config;
  /** JSON pointers to the values that are unknown until apply. */
  unknown: string[];
  secret: string[];
  /** In `diff` and `update`, the config that the object has now, drift included. */
  previous: Json;
  changed_files: string[];
  /** What the last call returned. It is null if `create` was cut off. */
  state: Json;
  /** In `read`, the provider's own name for an object to adopt. */
  import: string | null;
  target: { name: string; provider: string; settings: Record<string, Json> };
}

/** So many milliseconds, the end of the job with this key, or the next signal to this URL. */
export type Wake = { delay: number } | { job: string } | { signal: string };

export interface Done<Outputs> {
  is: "done";
  state: Json;
  outputs?: Outputs;
}

export interface Pending {
  is: "pending";
  state: Json;
  why: string;
  wake: Wake;
}

export interface Observed<Outputs = Json> {
  state: Json;
  outputs: Outputs;
  /** Just the properties that differ from the request's, with null for one that is not set. */
  config: Record<string, Json>;
}

export interface Finding {
  severity: "error" | "warning";
  code: string;
  message: string;
  help?: string;
  /** A JSON pointer. A finding about a value that is unknown until apply is dropped. */
  property?: string;
  /** With `line`, for a fault in one of the blueprint's other files. */
  file?: string;
  line?: number;
}

export interface Diff {
  changes: { property: string; effect: Effect }[];
  /** The outputs that an update or restart may alter. */
  unknown_outputs: string[];
}

type StepOf<Config, Outputs> = (request: Request<Config>) => Done<Outputs> | Pending;

/**
 * Every step may be cut off at any moment and called again with the same request, and must then
 * end with the same one object.
 */
export interface Behaviour<Config, Outputs> {
  create: StepOf<Config, Outputs>;
  configure?: StepOf<Config, Outputs>;
  start?: StepOf<Config, Outputs>;
  /** It has the old config when it is part of a restart. */
  stop?: StepOf<Config, Outputs>;
  /** It must leave alone every output that the diff did not name. */
  update?: StepOf<Config, Outputs>;
  /** It must succeed if the object is already gone. With no state, look for it by `id`. */
  delete?: StepOf<Config, Outputs>;
  /** What exists now, or null if the object is gone. It serves drift and import. */
  read?: (request: Request<Config>) => Observed<Outputs> | null;
  /** Offline checks. The files that it reads are the only ones that later calls can see. */
  validate?: (request: Request<Config>) => Finding[];
  /** Read-only checks against the target, before anything is created. */
  preflight?: (request: Request<Config>) => Finding[];
  /** Amends the diff that the annotations give. Unknown values are null in the request. */
  diff?: (request: Request, byAnnotations: Diff) => Diff;
  /** A state that another version wrote, as this one would have written it. */
  migrate?: (state: Json, fromVersion: string) => Json;
}

export interface Description<Config, Outputs> {
  name: string;
  description?: string;
  /** A schema for each property of `with`. One with no `default` is required. */
  config: Config;
  outputs: Outputs;
  /** Configs for the docs and the conformance kit, which creates the first and moves on. */
  examples?: readonly Json[];
  aliases?: readonly string[];
  /** Other resources can be `on` it. Its output `login` says how to reach it. */
  machine?: boolean;
  /** It must be `on` a machine. */
  needs_machine?: boolean;
  /** Two cannot exist at once, so a replacement deletes the old one first. */
  delete_first?: boolean;
}

/** What a plugin asks the operator for. */
export interface Capabilities {
  /** Such as `api.example.com`, `*.example.com` or `127.0.0.1:8080`. */
  hosts?: string[];
  /** Cloud services for which the host signs its requests. Actions in `read` only look. */
  clouds?: { cloud: string; service: string; read?: string[]; write?: string[] }[];
  /** It may run commands on the machine that `on` names, during steps. */
  exec?: boolean;
  /** It may run them during `read` and `preflight` too. */
  exec_while_planning?: boolean;
  ssh_machines?: boolean;
  local_machines?: boolean;
  signals?: boolean;
}

export interface Command {
  /** The program and its arguments, which no shell reads. Keep secrets out of them. */
  arguments: string[];
  environment?: Record<string, string>;
  /** Put in the resource's folder before the command starts. The mode is 0o600 by default. */
  uploads?: { path: string; content: Uint8Array; mode?: number }[];
  sudo?: boolean;
}

export interface Exit {
  status: number;
  stdout: Uint8Array;
  stderr: Uint8Array;
  /** What the command wrote to the file that `MORTISE_OUTPUTS` names. */
  outputs: Uint8Array;
}

/** A job is lost if it left no exit status: the machine restarted, or it was killed. */
export type Job = Exit | "running" | "lost";

export interface HttpRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body: Uint8Array;
}

export interface HttpAnswer {
  status: number;
  headers?: Record<string, string>;
  body?: Uint8Array | string;
}

/** The way out of a plugin: to Mortise in a component, and to the fake host in a test. */
export interface Imports {
  line(text: string): void;
  read(path: string): Uint8Array;
  walk(folder: string): string[];
  run(command: Command): Exit;
  spawn(key: string, command: Command): Job;
  send(request: HttpRequest): HttpAnswer;
  issue(seconds: number): string;
  received(url: string): string[];
}
