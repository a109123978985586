import assert from "node:assert/strict";
import { test } from "node:test";
import { Host, exit } from "../src/fake.js";
import { Failure, Plugin, done, exec, files, http, pending, resourceType } from "../src/index.js";

const type = resourceType({
  name: "widget",
  config: {
    name: { type: "string", "x-effect": "replace" },
    ports: {
      type: "array",
      items: {
        type: "object",
        properties: {
          number: { type: "integer" },
          protocol: { enum: ["tcp", "udp"], default: "tcp" },
        },
      },
      default: [],
      "x-effect": "restart",
    },
    extra: { default: null, "x-alters": [] },
    note: { type: ["string", "null"], default: null, "x-effect": "none" },
    site: { type: ["string", "null"], default: null, "x-path": true },
  },
  outputs: { token: { type: "string", "x-secret": true } },
  create({ config, key, state }) {
    if (exec.spawn(key, { arguments: ["make", config.name] }) === "running") {
      return pending({ polls: (state?.polls ?? 0) + 1 }, "make", { job: key });
    }
    return done(state, { token: config.ports.map((port) => port.protocol).join() });
  },
  update() {
    throw new Failure("transient", "busy", { state: { polls: 9 } });
  },
  validate: ({ config }) =>
    config.ports.flatMap(({ number }, at) =>
      number < 1024
        ? [
            {
              severity: "error",
              code: "low-port",
              message: "too low",
              property: `/ports/${at}/number`,
            },
          ]
        : [],
    ),
});
const plugin = new Plugin({ name: "widgets", version: "1.0.0", types: [type] });

const widget = (config = {}) => new Host(plugin).object("widget", { name: "a", ...config });

test("the manifest lists just the given steps, and closes every object", () => {
  const { steps, hooks, config } = plugin.manifest.types.widget;
  assert.deepEqual([steps, hooks, config.required], [["create", "update"], ["validate"], ["name"]]);
  const { required, additionalProperties } = config.properties.ports.items;
  assert.deepEqual([required, additionalProperties], [["number"], false]);
});

test("a misspelt step, an async one and a wrong output are refused", () => {
  const bare = {
    name: "bare",
    config: {},
    outputs: /** @type {const} */ ({ n: { type: "integer" } }),
  };
  // @ts-expect-error -- there is no such step
  assert.throws(() => resourceType({ ...bare, create: () => done(), destroy() {} }), /`destroy`/);
  // @ts-expect-error -- the output is no integer
  resourceType({ ...bare, create: () => done(null, { n: "1" }) });
  // @ts-expect-error -- steps are synchronous
  const types = [resourceType({ ...bare, create: async () => done() })];
  const host = new Host(new Plugin({ name: "bare", version: "1.0.0", types }));
  assert.throws(() => host.object("bare", {}).up(), /cannot be async/);
});

test("the diff follows the annotations", () => {
  /** @type {[object, object, string[], string[]][]} */
  const cases = [
    [{}, { name: "b" }, ["replace"], ["token"]],
    [{}, { ports: [{ number: 1 }], extra: 1 }, ["restart", "update"], ["token"]],
    [{ extra: [] }, { extra: {} }, ["update"], []],
    [{ extra: { a: 1, b: 2 } }, { extra: { b: 2, a: 1 } }, [], []],
    [{}, { ports: [], note: "new" }, [], []],
  ];
  for (const [old, fresh, effects, outputs] of cases) {
    const { changes, unknown_outputs } = widget(old).diff({ name: "a", ...fresh });
    assert.deepEqual([changes.map((it) => it.effect), unknown_outputs], [effects, outputs]);
  }
});

test("an unknown value and a changed file are changes", () => {
  const it = widget({ site: "./site/" });
  Object.assign(it.request, { unknown: ["/extra"], changed_files: ["site/index.html"] });
  const { changes } = it.diff(it.request.config);
  assert.deepEqual(
    changes.map((change) => change.property),
    ["extra", "site"],
  );
});

test("a finding about an unknown value is dropped", () => {
  const it = widget({ ports: [{ number: null }, null, { number: 80 }] });
  it.request.unknown = ["/ports/0/number", "/ports/1"];
  assert.deepEqual(
    it.validate().map((finding) => finding.property),
    ["/ports/2/number"],
  );
});

test("a pending step gets its state back, with defaults filled in, and its job starts once", () => {
  const host = new Host(plugin, { machine: () => exit() });
  const it = host.object("widget", { name: "a", ports: [{ number: 1 }] });
  it.up();
  assert.deepEqual([it.request.state, it.outputs], [{ polls: 1 }, { token: "tcp" }]);
  assert.equal(host.commands.length, 1);
});

test("a failure keeps its state", () => {
  const it = widget();
  assert.throws(() => it.run("update"), /busy/);
  assert.deepEqual(it.request.state, { polls: 9 });
});

test("a status becomes the failure that it stands for", () => {
  for (const [status, kind] of Object.entries({
    404: "not-found",
    429: "throttled",
    302: "fatal",
  })) {
    new Host(plugin, { server: ({ body }) => ({ status: Number(status), body }) });
    const answer = http.send("PUT", "https://api.test/", { json: { a: 1 } });
    assert.throws(() => answer.success(), { kind, detail: '{"a":1}' });
  }
});

test("a folder holds only what is under it", () => {
  new Host(plugin, { files: { "site/a": "1", "site2/b": "2" } });
  assert.deepEqual([files.walk("./site/"), [...files.read("site/../site2/b")]], [["site/a"], [50]]);
});
