import { fromAnyBase64 } from "../../text/bytes.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: no text file has these
const BINARY = /[\x00-\x08\x0e-\x1a]/;
const CHUNK = 8192;

function decoded(bytes: Uint8Array, encoding: string): string | undefined {
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

function fromLatin1(bytes: Uint8Array): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += CHUNK)
    text += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + CHUNK));
  return text;
}

function toUnits(text: string, width: number, littleEndian = true): Uint8Array {
  const bytes = new Uint8Array(text.length * width);
  const view = new DataView(bytes.buffer);
  for (let at = 0; at < text.length; at++) {
    if (width === 1) bytes[at] = text.charCodeAt(at);
    else view.setUint16(2 * at, text.charCodeAt(at), littleEndian);
  }
  return bytes;
}

function read(base64: string): { text: string; encode?: (text: string) => Uint8Array } | undefined {
  let bytes: Uint8Array;
  try {
    bytes = fromAnyBase64(base64);
  } catch {
    return { text: base64 };
  }
  const utf8 = decoded(bytes, "utf-8");
  if (utf8 !== undefined) return { text: utf8, encode: (text) => new TextEncoder().encode(text) };
  const order = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  const utf16 = order && decoded(bytes, order);
  if (utf16) return { text: utf16, encode: (text) => toUnits(text, 2, order === "utf-16le") };
  if (BINARY.test(fromLatin1(bytes.subarray(0, CHUNK)))) return undefined;
  return { text: fromLatin1(bytes), encode: (text) => toUnits(text, 1) };
}

/** Filters the text in a blob and keeps its encoding. Its bytes say whether it is text, since media types are often wrong. */
export function filterBlob(base64: string, filter: (text: string) => string): string {
  const blob = read(base64);
  if (!blob) return base64;
  const filtered = filter(blob.text);
  return filtered === blob.text ? base64 : (blob.encode?.(filtered).toBase64() ?? filtered);
}
