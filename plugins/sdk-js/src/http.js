// A blocking HTTP client, for the hosts and clouds that the plugin was granted.

/** @import { FailureKind, HttpAnswer, Json } from "./types.js" */
import { Failure } from "./failure.js";
import { host } from "./host.js";
import { decode, encode } from "./utf8.js";

/** @type {[FailureKind, number[]][]} */
const KINDS = [
  ["invalid", [400, 422]],
  ["denied", [401, 403]],
  ["not-found", [404, 410]],
  ["conflict", [409, 423]],
  ["throttled", [429]],
  ["transient", [408, 500, 502, 503, 504]],
];

/** @param {Uint8Array | string} body */
const bytes = (body) => (typeof body === "string" ? encode(body) : body);

export class Response {
  /** @param {HttpAnswer} answer */
  constructor({ status, headers = {}, body = "" }) {
    this.status = status;
    /** Names are in lower case, and the values of a repeated one are joined with commas. */
    this.headers = headers;
    this.body = bytes(body);
  }

  /** Turns any status but 2xx into a failure of the kind that it stands for. */
  success() {
    if (this.status >= 200 && this.status < 300) return this;
    const [kind] = KINDS.find(([, statuses]) => statuses.includes(this.status)) ?? ["fatal"];
    const detail = decode(this.body.subarray(0, 2048));
    throw new Failure(kind, `the server answered ${this.status}`, { detail });
  }

  text() {
    return decode(this.body);
  }

  /** @returns {Json} */
  json() {
    try {
      return JSON.parse(this.text());
    } catch (error) {
      throw new Failure("fatal", `the server's answer is not JSON: ${error}`);
    }
  }
}

/**
 * Fails only if there is no response. See {@link Response.success}.
 * @param {string} method
 * @param {string} url
 * @param {{ headers?: Record<string, string>, body?: Uint8Array | string, json?: Json }} [content]
 */
export function send(method, url, { headers = {}, body = "", json } = {}) {
  const fields = Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]),
  );
  if (json !== undefined) fields["content-type"] ??= "application/json";
  const content = bytes(json === undefined ? body : JSON.stringify(json));
  return new Response(host().send({ method, url, headers: fields, body: content }));
}
