import assert from "node:assert/strict";
import { test } from "node:test";
import { encode } from "mortise-sdk";
import { Host, exit } from "mortise-sdk/fake";
import plugin from "../src/plugin.js";

/**
 * A file on a machine where every command ends in this way.
 * @param {Parameters<typeof exit>[0]} end
 */
function fileWhere(end) {
  const host = new Host(plugin, { machine: () => exit(end) });
  return { host, file: host.object("file", { path: "motd", content: "one" }) };
}

test("create uploads the content and says where it is", () => {
  const { host, file } = fileWhere({ outputs: "/srv/motd\n" });
  file.up();
  assert.deepEqual(host.commands[0].uploads?.[0].content, encode("one"));
  assert.equal(file.outputs.location, "/srv/motd");
});

test("new content is an update and a new path a replacement", () => {
  const { file } = fileWhere({});
  assert.equal(file.change({ path: "motd", content: "two" }), "update");
  assert.equal(file.change({ path: "news", content: "two" }), "replace");
});

test("read reports an edit and a missing file", () => {
  const edited = fileWhere({ stdout: "edited", outputs: "/srv/motd\n" }).file.read();
  assert.deepEqual(edited.config, { content: "edited" });
  assert.equal(fileWhere({}).file.read(), null);
});

test("a refusal points at the path", () => {
  assert.throws(() => fileWhere({ status: 1 }).file.up(), { property: "/path" });
});
