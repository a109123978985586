import { unzipSync } from "fflate";
import { expect, test } from "vitest";

import type { DeclaredInput } from "../api/types";
import { readForm, toTyped } from "./inputs";
import { pack } from "./pack";

const input = (name: string, type?: string, secret = false) =>
  ({ name, schema: { type }, secret }) as DeclaredInput;
const picked = (...paths: string[]) => paths.map((path) => ({ path, file: new Blob([path]) }));

test("text stays as typed, other fields are read as YAML, and an empty one is left out", () => {
  const inputs = [
    input("zip", "string"),
    input("n", "integer"),
    input("list", "array"),
    input("key", undefined, true),
    input("empty", "string"),
    input("bad", "object"),
  ];
  const typed = { zip: "007", n: "3", list: "[a, 1]", key: "a #b", empty: "", bad: "{" };
  expect(readForm(inputs, new Map(Object.entries(typed)))).toEqual({
    values: { zip: "007", n: 3, list: ["a", 1], key: "a #b" },
    unreadable: new Set(["bad"]),
  });
});

test.each([["12"], [12], ["true"], [{ a: ["b: c"] }], ["two\nlines\n"]])(
  "%j comes back unchanged from a field of any type",
  (value) => {
    const any = input("x");
    expect(readForm([any], new Map([["x", toTyped(any, value)]])).values).toEqual({ x: value });
  },
);

test("a folder is zipped from its top, without its Git history", async () => {
  const { name, content } = await pack(
    picked("my shop/blueprint.yaml", "my shop/db/a.sh", "my shop/.git/config"),
  );
  expect(name).toBe("my-shop");
  expect(Object.keys(unzipSync(new Uint8Array(await content.arrayBuffer())))).toEqual([
    "blueprint.yaml",
    "db/a.sh",
  ]);
});

test("a single file keeps its name as the entry, and an archive has none", async () => {
  expect(await pack(picked("stack.json"))).toMatchObject({ name: "stack", entry: "stack.json" });
  expect(await pack(picked("cellar.tar.gz"))).toMatchObject({ name: "cellar", entry: undefined });
});

test("what .mortiseignore names stays behind", async () => {
  const rules = { path: "a/.mortiseignore", file: new Blob(["*.pem\n!ca.pem\nbuild/\n"]) };
  const { content } = await pack([rules, ...picked("a/keys/id.pem", "a/ca.pem", "a/build/x")]);
  expect(Object.keys(unzipSync(new Uint8Array(await content.arrayBuffer())))).toEqual([
    ".mortiseignore",
    "ca.pem",
  ]);
});
