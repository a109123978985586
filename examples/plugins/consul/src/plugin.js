// The type `key`.

/** @import { Request } from "mortise-sdk" */
import { Failure, Plugin, decode, done, http, resourceType } from "mortise-sdk";
import project from "../package.json" with { type: "json" };

const config = /** @type {const} */ ({
  path: {
    description: "Such as `shop/database/host`.",
    type: "string",
    pattern: "^[^/]+(/[^/]+)*$",
    not: { pattern: "(^|/)\\.\\.?(/|$)" },
    "x-effect": "replace",
  },
  value: { description: "What it holds.", type: "string", "x-alters": ["index"] },
  agent: {
    description: "The agent's HTTP API. Any but the default must be added to the plugin's grant.",
    type: "string",
    pattern: "^https?://[^/?#@]+$",
    default: "http://127.0.0.1:8500",
    "x-effect": "replace",
  },
  datacenter: {
    description: "By default, the agent's own.",
    type: ["string", "null"],
    default: null,
    "x-effect": "replace",
  },
});

/** @typedef {Request<typeof config>} Call */

const key = resourceType({
  name: "key",
  description: "A key in Consul's key/value store. It never overwrites a key that it did not make.",
  config,
  outputs: {
    path: { description: "The same path.", type: "string" },
    index: { description: "Consul's `ModifyIndex`, which grows with each write.", type: "integer" },
  },
  delete_first: true,
  examples: [
    { path: "mortise-example/greeting", value: "Hello" },
    { path: "mortise-example/greeting", value: "Goodbye" },
    { path: "mortise-example/farewell", value: "Goodbye" },
  ],

  preflight(request) {
    if (request.state || request.import || request.unknown.some((it) => it !== "/value")) return [];
    const entry = get(request);
    if (!entry || isOurs(request, entry)) return [];
    const { message, hint, property } = taken(request);
    return [{ severity: "warning", code: "key-exists", message, help: hint, property }];
  },

  create(request) {
    // With `cas=0` Consul writes only if there is no such key, however many are racing for it.
    put(request, { cas: 0 });
    const entry = written(request);
    if (!isOurs(request, entry)) throw taken(request);
    return done(OWNED, outputs(entry));
  },

  update(request) {
    put(request, {});
    return done(OWNED, outputs(written(request)));
  },

  delete(request) {
    const entry = get(request);
    if (entry && isOurs(request, entry)) http.send("DELETE", address(request, {})).success();
    return done();
  },

  read(request) {
    if (request.import && request.import !== request.config.path) {
      throw new Failure("invalid", `a key is imported by its path, \`${request.config.path}\``);
    }
    const entry = get(request);
    if (!entry || !(request.import || isOurs(request, entry))) return null;
    const value = decode(Uint8Array.from(atob(entry.Value ?? ""), (it) => it.charCodeAt(0)));
    const drift = value === request.config.value ? {} : { value };
    return { state: OWNED, outputs: outputs(entry), config: drift };
  },
});

/** @typedef {{ Key: string, Value: string | null, Flags: number, ModifyIndex: number }} Entry */

const OWNED = { owned: true };

/**
 * Until there is a state, the key's flags tell whether a create that was cut off made it. They
 * cannot be relied on afterwards, since `consul kv put` clears them.
 * @type {(request: Call, entry: Entry) => boolean}
 */
const isOurs = (request, entry) => request.state !== null || entry.Flags === mark(request.id);

/**
 * A number from the object's ID that is never 0, and that JSON carries exactly.
 * @param {string} id
 */
function mark(id) {
  const hash = [...id].reduce((sum, it) => (sum * 131n + BigInt(it.charCodeAt(0))) % PRIME, 0n);
  return Number(hash) + 1;
}

const PRIME = 2n ** 53n - 111n;

/** @param {Entry} entry */
const outputs = (entry) => ({ path: entry.Key, index: entry.ModifyIndex });

/** @param {Call} request */
function taken({ config }) {
  return new Failure("invalid", `Consul already has the key \`${config.path}\``, {
    hint: "adopt it with `mortise import`, or choose another path",
    property: "/path",
  });
}

/** @type {(request: Call) => Entry | null} */
function get(request) {
  const answer = http.send("GET", address(request, { consistent: "" }));
  return answer.status === 404 ? null : answer.success().json()[0];
}

/** @param {Call} request */
function written(request) {
  const entry = get(request);
  if (entry) return entry;
  throw new Failure(
    "conflict",
    `\`${request.config.path}\` was deleted while it was being written`,
  );
}

/** @type {(request: Call, query: { cas?: number }) => void} */
function put(request, query) {
  const url = address(request, { ...query, flags: mark(request.id) });
  http.send("PUT", url, { body: request.config.value }).success();
}

/** @type {(request: Call, query: Record<string, string | number>) => string} */
function address({ config: { agent, path, datacenter } }, query) {
  const parameters = Object.entries({ ...query, ...(datacenter && { dc: datacenter }) });
  const encoded = parameters.map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  return `${agent}/v1/kv/${path.split("/").map(encodeURIComponent).join("/")}?${encoded.join("&")}`;
}

export default new Plugin({
  name: project.name,
  version: project.version,
  description: project.description,
  types: [key],
  capabilities: { hosts: ["127.0.0.1:8500"] },
});
