// QuickJS has no TextEncoder or TextDecoder, but its URI functions speak UTF-8.

/** @param {string} text */
export function encode(text) {
  const binary = unescape(encodeURIComponent(text.toWellFormed()));
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

/**
 * What is not UTF-8 becomes U+FFFD.
 * @param {Uint8Array} bytes
 */
export function decode(bytes) {
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) {
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + 8192));
  }
  return strictly(binary) ?? binary.replace(SEQUENCE, (one) => strictly(one) ?? "\ufffd");
}

const SEQUENCE =
  /[\xf0-\xf7][\x80-\xbf]{3}|[\xe0-\xef][\x80-\xbf]{2}|[\xc0-\xdf]?[\x80-\xbf]|[\xc0-\xff]/g;

/** @param {string} binary */
function strictly(binary) {
  try {
    return decodeURIComponent(escape(binary));
  } catch {
    return null;
  }
}
