import { parseJson } from "../json/parse.ts";
import type { Json } from "../json/value.ts";
import { type Message, toServerMessage } from "../mcp/jsonrpc.ts";
import { canOpen, isMessageTooBroad, TOO_BROAD } from "../mcp/large-json.ts";
import { messageOf } from "../text/strings.ts";
import { protocolFailure, UpstreamFailure } from "./failure.ts";

/** Wicket always parses these members. The rest of a message is passed on as text. */
const ALWAYS_OPENED = ["_meta", "inputRequests", "completion", "capabilities", "serverInfo", "supportedVersions"];

/** Reads a reply's body or an event's data: one message, or a batch. Throws `UpstreamFailure`. */
export function readServerMessages(text: string): Message[] {
  try {
    if (isMessageTooBroad(text)) throw tooBroad();
    const value = parseJson(text, { levels: 2, containers: 1000, passThrough: true });
    return (Array.isArray(value) ? value : [value]).map(readOne);
  } catch (error) {
    throw unreadable(text, error);
  }
}

export function unreadable(text: string, error: unknown): UpstreamFailure {
  if (error instanceof UpstreamFailure) return error;
  if (/^\s*$/.test(text)) return protocolFailure("answered with an empty body");
  if (/^\s*</.test(text)) return protocolFailure("answered with an HTML page instead of MCP");
  return protocolFailure(`answered with something other than JSON-RPC (${messageOf(error)})`);
}

function readOne(value: Json): Message {
  const message = toServerMessage(value);
  if (!openedPartsOf(message).every(canOpen)) throw tooBroad();
  return message;
}

function openedPartsOf(message: Message): (Json | undefined)[] {
  if (message.kind === "error") return [message.error.data];
  const members = message.kind === "result" ? message.result : message.params;
  return ALWAYS_OPENED.map((key) => members[key]);
}

function tooBroad(): UpstreamFailure {
  return protocolFailure(`sent a message that ${TOO_BROAD}`);
}
