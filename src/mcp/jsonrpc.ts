import { asObject } from "../json/parse.ts";
import { stringify } from "../json/stringify.ts";
import { foldCase, type Json, JsonNumber, type JsonObject } from "../json/value.ts";
import { clip, quote } from "../text/strings.ts";

export type RequestId = string | number | JsonNumber;

export interface RpcRequest {
  kind: "request";
  id: RequestId;
  method: string;
  params: JsonObject;
}

export interface RpcNotification {
  kind: "notification";
  method: string;
  params: JsonObject;
}

export interface RpcResult {
  kind: "result";
  id: RequestId;
  result: JsonObject;
  /** Set if Wicket built this `input_required` from a legacy server's requests. It says where that call is waiting. */
  parkedAt?: ParkingPlace;
}

export interface ParkingPlace {
  relay: string;
  mailbox: string;
}

export interface RpcFailure {
  kind: "error";
  id: RequestId | null;
  error: JsonObject & { code: number };
  /** It came with HTTP 400 or 404, so the server did not run the request. */
  turnedAway?: boolean;
}

export type RpcResponse = RpcResult | RpcFailure;
/** A message that expects no response. */
export type OneWayMessage = RpcNotification | RpcResponse;
export type Message = RpcRequest | OneWayMessage;

export const ErrorCode = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
  legacyResourceNotFound: -32002,
  legacyUrlElicitation: -32042,
  // Wicket's own, outside the range that JSON-RPC reserves.
  refused: 4030,
  unauthorized: 4010,
  sessionNotFound: 4040,
  unavailable: 5030,
} as const;

/** An error for the caller. With a `status` it concerns the HTTP request as a whole. */
export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly details: { status?: number; data?: Json } = {},
  ) {
    super(message);
  }
}

export function invalidRequest(message: string, status = 400): RpcError {
  return new RpcError(ErrorCode.invalidRequest, message, { status });
}

export function invalidParams(message: string): RpcError {
  return new RpcError(ErrorCode.invalidParams, message);
}

export function methodNotFound(method: string): RpcError {
  return new RpcError(ErrorCode.methodNotFound, `Method not found: ${quote(method)}`);
}

export function request(id: RequestId, method: string, params: JsonObject = {}): RpcRequest {
  return { kind: "request", id, method, params };
}

export function notification(method: string, params: JsonObject = {}): RpcNotification {
  return { kind: "notification", method, params };
}

export function success(id: RequestId, result: JsonObject): RpcResult {
  return { kind: "result", id, result };
}

export function failure(id: RequestId | null, { code, message, details }: RpcError): RpcFailure {
  return { kind: "error", id, error: { code, message, data: details.data } };
}

export function isResponse(message: Message): message is RpcResponse {
  return message.kind === "result" || message.kind === "error";
}

export function isRequestId(value: Json | undefined): value is RequestId {
  if (value instanceof JsonNumber) return /^-?\d+$/.test(value.text);
  return typeof value === "string" || Number.isInteger(value);
}

/** Makes a map key that tells the id 1 from the id "1". */
export function idKey(id: Json): string {
  return stringify(id);
}

/** Names a running request within its session, in a bounded length. */
export function requestKey(id: Json): string {
  return clip(idKey(id), 200);
}

export function metaOf(holder: JsonObject): JsonObject {
  return asObject(holder._meta) ?? {};
}

/** Builds a new envelope, so that members which the gateway did not read are never forwarded. */
export function envelopeOf(message: Message): JsonObject {
  const jsonrpc = "2.0";
  switch (message.kind) {
    case "request":
      return { jsonrpc, id: message.id, method: message.method, params: message.params };
    case "notification": {
      const params = Object.keys(message.params).length > 0 ? message.params : undefined;
      return { jsonrpc, method: message.method, params };
    }
    case "result":
      return { jsonrpc, id: message.id, result: message.result };
    case "error":
      return { jsonrpc, id: message.id, error: message.error };
  }
}

export function serialize(message: Message): string {
  return stringify(envelopeOf(message));
}

/** Like `toMessage`. Some servers write both `result` and `error`, and null for the one that they do not mean. */
export function toServerMessage(value: Json): Message {
  const envelope = asObject(value);
  return toMessage(
    envelope ? { ...envelope, result: envelope.result ?? undefined, error: envelope.error ?? undefined } : value,
  );
}

/** Reads one message, which must have exactly one of the four shapes. Throws `RpcError`. */
export function toMessage(value: Json): Message {
  const envelope = asObject(value);
  if (!envelope) throw invalidRequest("A JSON-RPC message must be an object.");
  const { jsonrpc, id, method, params, result, error } = envelope;
  if (jsonrpc !== "2.0") throw invalidRequest('jsonrpc must be "2.0".');
  if ([method, result, error].filter((member) => member !== undefined).length !== 1) {
    throw invalidRequest("A message has exactly one of method, result and error.");
  }

  if (error !== undefined) {
    const details = asObject(error);
    if (typeof details?.code !== "number") throw invalidRequest("error must be an object with a code.");
    return { kind: "error", id: isRequestId(id) ? id : null, error: { ...details, code: details.code } };
  }
  if (method === undefined) return { kind: "result", id: requireId(id), result: requireObject(result, "result") };
  if (typeof method !== "string") throw invalidRequest("method must be a string.");
  const given = params === undefined || params === null ? {} : requireObject(params, "params");
  return id === undefined ? notification(method, given) : request(requireId(id), method, given);
}

function requireId(id: Json | undefined): RequestId {
  if (isRequestId(id)) return id;
  throw invalidRequest("id must be a string or an integer.");
}

function requireObject(value: Json | undefined, name: string): JsonObject {
  const object = asObject(value);
  if (object) return object;
  throw invalidRequest(`${name} must be an object.`);
}

/** Makes a check for keys that another decoder could read as one of `known`, or as inherited members. */
export function lookalikeGuard(known: string[]): (object: JsonObject) => void {
  const byFolded = new Map(known.map((key) => [foldCase(key), key]));
  return (object) => {
    for (const key of Object.keys(object)) {
      const twin = byFolded.get(foldCase(key)) ?? key;
      if (twin !== key) throw invalidRequest(`The key ${quote(key)} differs only in case from ${quote(twin)}.`);
      if (key === "__proto__") throw invalidRequest("The key __proto__ is not accepted here.");
    }
  };
}
