// One whole request and response over `wasi:http`.

/** @import { ErrorCode, IncomingResponse } from "wasi:http/types@0.2.6" */
/** @import { FailureKind, HttpRequest } from "../types.js" */
import { handle } from "wasi:http/outgoing-handler@0.2.6";
import { Fields, OutgoingBody, OutgoingRequest } from "wasi:http/types@0.2.6";
import { Failure } from "../failure.js";
import { decode, encode } from "../utf8.js";
import { payload } from "./failures.js";

/** The most that one blocking write may carry. */
const CHUNK = 4096;

/** @type {Record<string, [FailureKind, string] | undefined>} */
const FINAL = {
  "HTTP-request-denied": ["denied", "the plugin's grant does not allow it"],
  "destination-IP-prohibited": ["denied", "the plugin's grant does not allow it"],
  "HTTP-request-URI-invalid": ["invalid", "the URL is refused"],
  "HTTP-request-URI-too-long": ["invalid", "the URL is refused"],
  "HTTP-request-body-size": ["invalid", "the request is too large"],
  "HTTP-response-body-size": ["fatal", "the answer is too large"],
  "TLS-certificate-error": ["fatal", "its certificate is not trusted"],
};

/** @param {HttpRequest} request */
export function send(request) {
  const { outgoing, host } = head(request);
  const body = outgoing.body();
  using future = start(outgoing, host);
  const finished = write(body, request.body);
  {
    using pollable = future.subscribe();
    pollable.block();
  }
  const answer = future.get().val;
  if (answer.tag === "err") throw failure(host, answer.val);
  using incoming = answer.val;
  const status = incoming.status();
  if (!finished && status < 300) {
    throw new Failure("transient", `\`${host}\` answered before it had the request`);
  }
  return { status, headers: headersOf(incoming), body: bodyOf(incoming, host) };
}

/** @param {HttpRequest} request */
function head({ method, url, headers, body }) {
  const [, scheme, authority, path] = /^(https?):\/\/([^/?#]*)\/?([^#]*)/i.exec(url) ?? [];
  if (!scheme) throw new Failure("invalid", "the request's address is not an HTTP or HTTPS URL");
  const fields = new Fields();
  const length = body.length > 0 ? { "content-length": body.length } : {};
  for (const [name, value] of Object.entries({ ...length, ...headers })) {
    try {
      fields.append(name, encode(String(value)));
    } catch {
      throw new Failure("invalid", `the header \`${name}\` is refused`);
    }
  }
  const outgoing = new OutgoingRequest(fields);
  try {
    outgoing.setMethod({ tag: "other", val: method });
    outgoing.setScheme({ tag: scheme.toUpperCase() });
    outgoing.setAuthority(authority);
    outgoing.setPathWithQuery(`/${path}`);
  } catch {
    throw new Failure("invalid", "the request's method or URL is malformed");
  }
  return { outgoing, host: authority.slice(authority.lastIndexOf("@") + 1) };
}

/**
 * @param {OutgoingRequest} outgoing
 * @param {string} host
 */
function start(outgoing, host) {
  try {
    return handle(outgoing, null);
  } catch (thrown) {
    throw failure(host, payload(thrown));
  }
}

/**
 * A write fails when the request already has, and the response then gives the reason.
 * @param {OutgoingBody} body
 * @param {Uint8Array} content
 */
function write(body, content) {
  try {
    {
      using stream = body.write();
      for (let at = 0; at < content.length; at += CHUNK) {
        stream.blockingWriteAndFlush(content.slice(at, at + CHUNK));
      }
    }
    OutgoingBody.finish(body, null);
    return true;
  } catch (thrown) {
    payload(thrown);
    return false;
  }
}

/** @param {IncomingResponse} incoming */
function headersOf(incoming) {
  using fields = incoming.headers();
  /** @type {Map<string, string>} */
  const headers = new Map();
  for (const [name, value] of fields.entries()) {
    headers.set(name, (headers.has(name) ? `${headers.get(name)}, ` : "") + decode(value));
  }
  return Object.fromEntries(headers);
}

/**
 * @param {IncomingResponse} incoming
 * @param {string} host
 */
function bodyOf(incoming, host) {
  using body = incoming.consume();
  using stream = body.stream();
  const chunks = [];
  try {
    for (;;) chunks.push(stream.blockingRead(1n << 20n));
  } catch (thrown) {
    if (payload(thrown).tag !== "closed") {
      throw new Failure("transient", `the answer from \`${host}\` was cut short`);
    }
  }
  const whole = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let at = 0;
  for (const chunk of chunks) {
    whole.set(chunk, at);
    at += chunk.length;
  }
  return whole;
}

/**
 * @param {string} host
 * @param {ErrorCode} code
 */
function failure(host, { tag, val }) {
  const words = tag === "internal-error" && val ? String(val) : tag.replaceAll("-", " ");
  const [kind, cause] = FINAL[tag] ?? ["transient", words];
  return new Failure(kind, `the request to \`${host}\` failed: ${cause}`);
}
