import assert from "node:assert/strict";
import { test } from "node:test";
import { decode, encode } from "../src/index.js";

test("text is encoded as the platform does it, and comes back", () => {
  for (const text of ["", "100% a+b", "grün 木 🪵".repeat(3000), "lone \ud800"]) {
    assert.deepEqual(encode(text), new TextEncoder().encode(text));
    assert.equal(decode(encode(text)), text.toWellFormed());
  }
});

test("bytes that are not UTF-8 spoil only themselves", () => {
  assert.equal(
    decode(Uint8Array.of(0xff, ...encode("ü木"), 0x80, 0x61, 0xc3)),
    "\ufffdü木\ufffda\ufffd",
  );
});
