import { resolvesWithin, withDeadline } from "../async/timing.ts";
import { asArray, asObject, asString, JsonError } from "../json/parse.ts";
import type { JsonObject } from "../json/value.ts";
import { EVERY_CAPABILITY, exposedOnly, type Feature } from "../mcp/capabilities.ts";
import { MODERN } from "../mcp/eras.ts";
import { metaOf } from "../mcp/jsonrpc.ts";
import { Meta, MODERN_VERSION } from "../mcp/revisions.ts";
import { LIST_TTL_MS, ttlOf } from "../mcp/translate.ts";
import type { Reservation } from "../memory/reservation.ts";
import { clip } from "../text/strings.ts";
import { type Channel, newRequest, roundTrip } from "./channel.ts";
import type { Endpoint } from "./endpoint.ts";
import { isRefusal, UpstreamFailure } from "./failure.ts";
import { type Greeting, HANDSHAKE_MS, handshake, onceMoreIfDropped } from "./handshake.ts";
import { drainPages, requestPage } from "./pages.ts";
import { openChannel, TRANSPORTS, type Transport } from "./transports.ts";

const SURVEY_MS = 45_000;
const SIDE_PROBE_MS = 3000;
const SILENCE_MS = 5000;
const MAX_INSTRUCTIONS = 32_000;

/** What a server said of itself when it was last listed. */
export interface ServerProfile {
  transport: Transport;
  /** A modern server that also keeps legacy sessions. Legacy clients then reach it without translation. */
  alsoLegacy: boolean;
  version: string;
  info: { name: string; version: string };
  instructions: string | undefined;
  /** The shortest cache hint that it gave for its description or its tools. */
  ttlMs: number;
  offers: {
    resources: boolean;
    subscribe: boolean;
    prompts: boolean;
    completions: boolean;
    logging: boolean;
    listChanged: boolean;
  };
}

interface Opening {
  channel: Channel;
  profile: ServerProfile;
}

/** Detects a server's transport and protocol version, and reads its tools, valid or not. Throws `UpstreamFailure`. */
export function surveyServer(endpoint: Endpoint, expose: readonly Feature[], memory?: Reservation) {
  // Some servers list a tool only to a client that can answer its questions.
  const greeting = { capabilities: exposedOnly(EVERY_CAPABILITY, expose) };
  return withDeadline(SURVEY_MS, async (signal) => {
    const open = (opening: AbortSignal): Promise<Opening> => connect(endpoint, greeting, opening);
    const { channel, profile } = await withDeadline(HANDSHAKE_MS, open, signal);
    try {
      const tools = await drainPages(
        "tools",
        async (page) => {
          const params = TRANSPORTS[profile.transport].era.params(page, greeting);
          const result = await requestPage(channel, "tools", () => newRequest("tools/list", params), signal);
          profile.ttlMs = Math.min(profile.ttlMs, ttlOf(result, LIST_TTL_MS));
          return result;
        },
        memory,
      );
      return { profile, tools };
    } finally {
      await channel.close();
    }
  }).catch((error: unknown) => {
    throw error instanceof JsonError ? UpstreamFailure.from(error) : error;
  });
}

/**
 * Some servers list their tools to anyone, and say where to sign in only when one is called. This calls a tool that
 * cannot exist, which leaves the server's challenge on the endpoint.
 */
export function provokeChallenge(endpoint: Endpoint, transport: Transport): Promise<void> {
  const greeting = { capabilities: {} };
  const { era } = TRANSPORTS[transport];
  const call = newRequest("tools/call", era.params({ name: `wicket-${crypto.randomUUID()}`, arguments: {} }, greeting));
  return withDeadline(HANDSHAKE_MS, async (signal) => {
    const channel = era.hasSessions
      ? (await handshake(endpoint, transport, greeting, signal)).channel
      : await openChannel(endpoint, transport);
    await roundTrip(channel, call, signal).finally(() => channel.close());
  }).catch(() => undefined);
}

/**
 * Tries the modern protocol first. Some legacy servers crash on a request without a session or ignore it, so after HTTP
 * 500 or silence the legacy handshake is tried too.
 */
async function connect(endpoint: Endpoint, greeting: Greeting, signal: AbortSignal): Promise<Opening> {
  const giveUp = new AbortController();
  const modern = tryModern(endpoint, greeting, AbortSignal.any([signal, giveUp.signal]), endpoint.tentative());
  const unlessCrashed = modern.catch((error: unknown) => {
    if (UpstreamFailure.from(error).status === 500) throw error;
  });
  if (!(await resolvesWithin(SILENCE_MS, unlessCrashed, signal))) {
    const legacy = await tryLegacy(endpoint, greeting, signal).catch(() => undefined);
    if (legacy) {
      giveUp.abort();
      return legacy;
    }
  }
  const opened = await modern.catch((error: unknown) =>
    isRefusal(error) ? afterRefusal(error, endpoint, greeting, signal) : Promise.reject(error),
  );
  return opened ?? tryLegacy(endpoint, greeting, signal);
}

/** A proxy may forbid every method that it does not know, so the credentials are blamed only if a handshake fails too. */
async function afterRefusal(
  refusal: UpstreamFailure,
  endpoint: Endpoint,
  greeting: Greeting,
  signal: AbortSignal,
): Promise<Opening> {
  const legacy = await tryLegacy(endpoint, greeting, signal).catch(UpstreamFailure.from);
  if (!(legacy instanceof UpstreamFailure)) {
    // If the handshake needed a new token, the refusal was about the old one.
    const modern =
      endpoint.renewals > 0 &&
      (await tryModern(endpoint, greeting, signal, endpoint.tentative()).catch(() => undefined));
    if (modern) await legacy.channel.close();
    return modern || legacy;
  }
  if (isRefusal(legacy) ? legacy.status === 401 : provesNothing(legacy)) throw legacy;
  // The server speaks no legacy protocol, so this time a refusal does count against the sign-in.
  const modern = endpoint.address.grant && (await tryModern(endpoint, greeting, signal));
  if (modern) return modern;
  throw refusal;
}

/** Undefined if the server's answer shows it to be a legacy one. */
async function tryModern(
  endpoint: Endpoint,
  greeting: Greeting,
  signal: AbortSignal,
  asked = endpoint,
): Promise<Opening | undefined> {
  const probe = await openChannel(asked, "modern");
  const discover = newRequest("server/discover", MODERN.params({}, greeting));
  const response = await onceMoreIfDropped(() => roundTrip(probe, discover, signal)).catch((error: unknown) => {
    if (provesNothing(error)) throw error;
  });
  if (response?.kind !== "result" || !asArray(response.result.supportedVersions)?.includes(MODERN_VERSION))
    return undefined;
  const { result } = response;
  const profile = profileOf({ serverInfo: metaOf(result)[Meta.serverInfo], ...result }, "modern", MODERN_VERSION);
  const alsoLegacy = await keepsLegacySessions(endpoint.tentative(), greeting, signal);
  const channel = asked === endpoint ? probe : await openChannel(endpoint, "modern");
  return { channel, profile: { ...profile, alsoLegacy } };
}

async function keepsLegacySessions(endpoint: Endpoint, greeting: Greeting, outer: AbortSignal): Promise<boolean> {
  const opened = await withDeadline(
    SIDE_PROBE_MS,
    (signal) => handshake(endpoint, "legacy", greeting, signal),
    outer,
  ).catch(() => undefined);
  await opened?.channel.close();
  return opened?.channel.sessionId !== undefined;
}

async function tryLegacy(endpoint: Endpoint, greeting: Greeting, signal: AbortSignal): Promise<Opening> {
  const open = async (transport: Transport): Promise<Opening> => {
    const { channel, result, version } = await handshake(endpoint, transport, greeting, signal);
    try {
      return { channel, profile: profileOf(result, transport, version) };
    } catch (error) {
      await channel.close();
      throw error;
    }
  };
  try {
    return await open("legacy");
  } catch (error) {
    // A proxy before an HTTP+SSE server may forbid a POST to the stream's URL.
    if (provesNothing(error) && UpstreamFailure.from(error).kind !== "credentials") throw error;
    return open("sse").catch((second: unknown) => Promise.reject(bothFailures(error, second)));
  }
}

/** Reports the first failure. The HTTP+SSE failure is added only if the first was no more than an HTTP status. */
function bothFailures(...errors: [unknown, unknown]): UpstreamFailure {
  const [first, second] = [UpstreamFailure.from(errors[0]), UpstreamFailure.from(errors[1])];
  if (first.kind !== "http" || second.kind !== "protocol") return first;
  const message = `${first.message}, and asked for the older HTTP+SSE transport it ${second.message}`;
  return UpstreamFailure.revive({ ...first.toData(), message });
}

/** Whether a failure, such as an outage, says nothing about which protocol the server speaks. */
function provesNothing(error: unknown): boolean {
  const { kind, status = 0 } = UpstreamFailure.from(error);
  return kind === "http" ? status === 429 || status >= 500 : kind !== "protocol";
}

/** Reads a server's answer to `initialize` or `server/discover`. */
export function profileOf(result: JsonObject, transport: Transport, version: string): ServerProfile {
  const capabilities = asObject(result.capabilities) ?? {};
  const info = asObject(result.serverInfo) ?? {};
  const instructions = asString(result.instructions);
  return {
    transport,
    alsoLegacy: false,
    version,
    info: { name: clip(asString(info.name) ?? "", 200), version: clip(asString(info.version) ?? "", 200) },
    instructions: instructions && clip(instructions, MAX_INSTRUCTIONS),
    ttlMs: ttlOf(result, LIST_TTL_MS),
    offers: {
      resources: Boolean(capabilities.resources),
      subscribe: asObject(capabilities.resources)?.subscribe === true,
      prompts: Boolean(capabilities.prompts),
      completions: Boolean(capabilities.completions),
      logging: Boolean(capabilities.logging),
      listChanged: asObject(capabilities.tools)?.listChanged === true,
    },
  };
}
