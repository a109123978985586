import assert from "node:assert/strict";
import { test } from "node:test";
import { Host } from "mortise-sdk/fake";
import plugin from "../src/plugin.js";

const PATH = "shop/a b?";

/** A key, and a stand-in for the part of Consul that it uses. */
function world() {
  /** @type {Map<string, { Key: string, Value: string, Flags: number, ModifyIndex: number }>} */
  const store = new Map();
  let index = 0;
  /** @type {(value: Uint8Array | string, Flags?: number, Key?: string) => void} */
  const put = (value, Flags = 0, Key = PATH) => {
    store.set(Key, {
      Key,
      Value: Buffer.from(value).toString("base64"),
      Flags,
      ModifyIndex: ++index,
    });
  };
  const host = new Host(plugin, {
    server({ method, url, body }) {
      const { pathname, searchParams } = new URL(url);
      const path = decodeURIComponent(pathname.slice("/v1/kv/".length));
      if (method === "GET") {
        return { status: store.has(path) ? 200 : 404, body: JSON.stringify([store.get(path)]) };
      }
      if (method === "DELETE") store.delete(path);
      else if (searchParams.has("cas") && store.has(path)) return { status: 200, body: "false" };
      else put(body, Number(searchParams.get("flags")), path);
      return { status: 200, body: "true" };
    },
  });
  return { host, store, put, key: host.object("key", { path: PATH, value: "grün" }) };
}

test("a create whose answer was lost finds its own key", () => {
  const { key } = world();
  key.up();
  key.request.state = null;
  key.up();
  assert.deepEqual(key.outputs, { path: PATH, index: 1 });
});

test("another's key is warned of, and is neither overwritten nor deleted", () => {
  const { key, store, put } = world();
  put("theirs");
  assert.equal(key.preflight()[0].code, "key-exists");
  assert.throws(() => key.up(), { kind: "invalid", property: "/path" });
  assert.equal(key.read(), null);
  key.down();
  assert.equal(store.get(PATH)?.ModifyIndex, 1);
});

test("another's key can be imported", () => {
  const { key, put } = world();
  put("theirs");
  key.request.import = PATH;
  assert.deepEqual(key.read().config, { value: "theirs" });
});

test("an edit that clears the flags is drift, and the key is still ours", () => {
  const { key, store, put } = world();
  key.up();
  assert.deepEqual(key.read().config, {});
  put("edited");
  assert.deepEqual(key.read().config, { value: "edited" });
  key.down();
  assert.equal(store.size, 0);
});

test("a new value is an update, and another datacenter a replacement", () => {
  const { key, host } = world();
  key.up();
  assert.equal(key.change({ path: PATH, value: "rot" }), "update");
  assert.equal(key.change({ path: PATH, value: "rot", datacenter: "west" }), "replace");
  assert.match(host.requests.at(-1)?.url ?? "", /&dc=west$/);
});
