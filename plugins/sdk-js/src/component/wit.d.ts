/** The WIT imports, as jco's QuickJS backend presents them. An error result is thrown. */

declare module "mortise:plugin/log@1.0.0" {
  export function line(text: string): void;
}

declare module "mortise:plugin/files@1.0.0" {
  export function read(path: string): Uint8Array;
  export function walk(folder: string): string[];
}

declare module "mortise:plugin/signals@1.0.0" {
  export function issue(seconds: number): string;
  export function received(url: string): string[];
}

declare module "mortise:plugin/exec@1.0.0" {
  type Exit = import("../types.js").Exit;
  interface Command {
    arguments: string[];
    environment: [string, string][];
    uploads: { path: string; content: Uint8Array; mode: number }[];
    sudo: boolean;
  }
  type Job = { tag: "running" | "lost" } | { tag: "exited"; val: Exit };
  export function run(command: Command): Exit;
  export function spawn(key: string, command: Command): Job;
}

declare module "wasi:http/types@0.2.6" {
  export interface ErrorCode {
    tag: string;
    val?: unknown;
  }
  export class Fields {
    append(name: string, value: Uint8Array): void;
    entries(): [string, Uint8Array][];
    [Symbol.dispose](): void;
  }
  export class OutgoingRequest {
    constructor(headers: Fields);
    body(): OutgoingBody;
    setMethod(method: { tag: "other"; val: string }): void;
    setScheme(scheme: { tag: string }): void;
    setAuthority(authority: string): void;
    setPathWithQuery(path: string): void;
  }
  export class OutgoingBody {
    write(): Disposable & { blockingWriteAndFlush(contents: Uint8Array): void };
    static finish(body: OutgoingBody, trailers: null): void;
  }
  export interface IncomingResponse extends Disposable {
    status(): number;
    headers(): Fields;
    consume(): Disposable & { stream(): Disposable & { blockingRead(most: bigint): Uint8Array } };
  }
  export interface FutureIncomingResponse extends Disposable {
    subscribe(): Disposable & { block(): void };
    get(): { val: { tag: "ok"; val: IncomingResponse } | { tag: "err"; val: ErrorCode } };
  }
}

declare module "wasi:http/outgoing-handler@0.2.6" {
  import type { FutureIncomingResponse, OutgoingRequest } from "wasi:http/types@0.2.6";
  export function handle(request: OutgoingRequest, options: null): FutureIncomingResponse;
}
