import { afterEach, expect, test, vi } from "vitest";

import { ApiError } from "./error";
import { follow } from "./stream";

const message = (number: number) => `id: ${number}\ndata: {"number":${number},"line":"é"}\n\n`;

/** One byte at a time, which splits every message and every wide character. */
function trickle(text: string) {
  return new ReadableStream<Uint8Array>({
    start(controller) {
      for (const byte of new TextEncoder().encode(text)) controller.enqueue(Uint8Array.of(byte));
      controller.close();
    },
  });
}

afterEach(() => vi.useRealTimers());

test("it comes back with the last whole event that it saw, until it is refused for good", async () => {
  vi.useFakeTimers();
  const answers = [
    message(4) + message(5).slice(0, 20),
    new ApiError(0),
    new ApiError(503),
    `: alive\n\n${message(5)}`,
  ];
  const asked: number[] = [];
  const seen: unknown[] = [];
  const following = follow({
    after: 3,
    signal: new AbortController().signal,
    open: (last) => {
      asked.push(last);
      const answer = answers.shift() ?? new ApiError(403);
      return typeof answer === "string" ? Promise.resolve(trickle(answer)) : Promise.reject(answer);
    },
    onEvent: (event) => seen.push(event),
    onConnected: () => undefined,
  });
  await Promise.all([
    expect(following).rejects.toMatchObject({ status: 403 }),
    vi.runAllTimersAsync(),
  ]);
  expect(asked).toEqual([3, 4, 4, 4, 5]);
  expect(seen).toEqual([
    { number: 4, line: "é" },
    { number: 5, line: "é" },
  ]);
});

test("nothing is given once it has been stopped", async () => {
  const stop = new AbortController();
  const onEvent = vi.fn(() => stop.abort());
  await follow({
    after: 0,
    signal: stop.signal,
    open: () => Promise.resolve(trickle(message(1) + message(2))),
    onEvent,
    onConnected: () => undefined,
  });
  expect(onEvent).toHaveBeenCalledOnce();
});
