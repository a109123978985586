/** Server-sent events over `fetch`, since `EventSource` cannot send a token. */

import { createParser } from "eventsource-parser";

import { ApiError } from "./error";
import type { RunEvent } from "./types";

export interface Follower {
  /** Opens the stream after the event with this number. */
  open: (lastEventId: number) => Promise<ReadableStream<Uint8Array>>;
  after: number;
  signal: AbortSignal;
  onEvent: (event: RunEvent) => void;
  onConnected: (connected: boolean) => void;
}

const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 5000;

/**
 * Gives each event once and in order, across any number of broken connections, until `signal`
 * aborts. It rejects if the server refuses for a reason that will not pass.
 */
export async function follow({ open, after, signal, onEvent, onConnected }: Follower) {
  const stopped = () => signal.aborted;
  let last = after;
  let delay = FIRST_DELAY_MS;
  while (!stopped()) {
    try {
      const stream = await open(last);
      onConnected(true);
      await read(stream, (event) => {
        if (stopped()) return;
        last = event.number;
        delay = FIRST_DELAY_MS;
        onEvent(event);
      });
    } catch (error) {
      if (error instanceof ApiError && !error.mayPass) throw error;
    }
    if (stopped()) return;
    onConnected(false);
    await new Promise((wake) => setTimeout(wake, delay));
    delay = Math.min(delay * 2, LONGEST_DELAY_MS);
  }
}

async function read(stream: ReadableStream<Uint8Array>, onEvent: (event: RunEvent) => void) {
  const parser = createParser({ onEvent: ({ data }) => onEvent(JSON.parse(data) as RunEvent) });
  const decoder = new TextDecoder();
  const reader = stream.getReader();
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    parser.feed(decoder.decode(chunk.value, { stream: true }));
  }
}
