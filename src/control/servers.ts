import * as z from "zod";
import { FEATURES } from "../mcp/capabilities.ts";
import { CATEGORIES } from "../policy/category.ts";
import { isPlain, PATH } from "../security/credential-mask.ts";
import { found } from "../state/rejection.ts";
import { type CredentialSummary, SHARED } from "../state/workspace/credentials.ts";
import type { ServerDetail } from "../state/workspace/directory.ts";
import { instructionsAwaitReview, type Pin } from "../state/workspace/review.ts";
import { plural, quote } from "../text/strings.ts";
import { isTunnelUrl } from "../upstream/tunnel/protocol.ts";
import { accessOperation, TOOLS } from "./access-operation.ts";
import { checkUrlAllowed } from "./allowed-url.ts";
import { atMost, flag, headers, inputOf, iso, nothing, oneOf, seconds, slug, text, url } from "./inputs.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";

export const DEFAULT_TIMEOUT_SECONDS = 300;

export const NO_REFRESH_TOKEN =
  "The sign-in brought no refresh token, so it ends when its access token does. Some services give one only if asked: connect again with the scope offline_access, or with authorize_params such as access_type=offline and prompt=consent.";

export type ServerJson = ReturnType<typeof toJson>;

export const listServers = workspaceOperation({
  summary: "Lists the servers, with their health and last error.",
  role: "viewer",
  input: nothing,
  run: async ({ store }) => ({ servers: (await store.directory.details()).map(toJson) }),
});

export const readServer = workspaceOperation({
  summary: "Reads a server. Its credentials are never shown.",
  role: "viewer",
  input: inputOf({ server: text }),
  run: (context, { server }) => readServerJson(context, server),
});

const sha256 = text.regex(/^[0-9a-f]{64}$/, "Expected a SHA-256 in hex.");

const pin = inputOf({
  name: text.max(300),
  hash: sha256,
  category: oneOf(CATEGORIES),
  accepted: flag.default(true),
  declined: sha256.optional(),
  override: inputOf({ category: oneOf(CATEGORIES), reason: text.max(500).nullable() }).optional(),
});

const plainName = text
  .regex(/^[!-~]{1,200}$/, "Expected the name of a header or a query parameter.")
  .refine((name) => !/^(?:proxy-)?authorization$/i.test(name), "An Authorization header is always a secret.");

const credentialMode = oneOf(["shared", "personal"]).nullish();

const tokenHeader = text
  .trim()
  .toLowerCase()
  .refine(
    (name) => headers.safeParse({ [name]: "" }).success,
    "Expected the name of a header that the gateway does not set.",
  );

export const settings = inputOf({
  server: slug,
  url,
  headers: headers.nullish(),
  plain: z
    .array(plainName, "Expected a list of names.")
    .max(64, "There are at most 64 names.")
    .nullish()
    .describe("The headers and query parameters that are no secret, and are never masked."),
  credentials: credentialMode.describe(
    "With `personal`, each agent acts with its own credential, and one without is refused. Default: as it is, or `shared`.",
  ),
  credential_mode: credentialMode.describe("The name of `credentials` in replies, where `credentials` is a list."),
  token_header: tokenHeader.nullish().describe("The header for a token that a member pastes. Default: authorization."),
  drop_credentials: flag
    .optional()
    .describe("Allows a move to another origin, which drops the agents' own credentials."),
  prefix: text.regex(/^[\w.-]{0,64}$/, "A prefix has at most 64 letters, digits, _, - or dots.").nullish(),
  expose: z.array(oneOf(FEATURES), `Expected a list of any of ${FEATURES.join(", ")}.`).nullish(),
  timeout: seconds(86_400).nullish(),
});

export const putServer = accessOperation({
  summary: "Adds or changes a server. Nothing is stored unless its tools can be listed, or it needs OAuth.",
  role: "admin",
  audit: "server.put",
  changes: TOOLS,
  input: settings,
  run: save,
});

/** Only the import of a workspace uses this operation. The API has no route to it. */
export const restoreServer = workspaceOperation({
  summary: "Adds or changes a server, with the pins that it was exported with.",
  role: "admin",
  audit: "server.put",
  input: settings.extend({ pins: atMost(10_000, z.array(pin)).optional() }),
  run: save,
});

export const updateServer = accessOperation({
  summary: "Changes some of a server's settings, and keeps the others.",
  role: "admin",
  audit: "server.put",
  changes: TOOLS,
  input: settings.partial({ url: true }),
  async run(context, changes) {
    const old = await readServerJson(context, changes.server);
    return save(context, { expose: old.expose, timeout: old.timeout, ...changes, url: changes.url ?? old.url });
  },
});

export const refreshServer = accessOperation({
  summary: "Lists a server's tools again.",
  role: "editor",
  audit: "server.refresh",
  changes: TOOLS,
  isUnforeseeable: true,
  input: inputOf({ server: text }),
  async run(context, { server }) {
    await context.store.inventory.refresh(context.act, server);
    return readServerJson(context, server);
  },
});

export const deleteServer = accessOperation({
  summary: "Removes a server with its credentials and pins.",
  role: "admin",
  audit: "server.delete",
  changes: TOOLS,
  input: inputOf({ server: text }),
  run: ({ act, store }, { server }) => store.inventory.remove(act, server),
});

/** `newest` limits how many of the agents' credentials are named. */
export async function readServerJson(context: WorkspaceContext, name: string, newest = Infinity): Promise<ServerJson> {
  return toJson(await serverDetail(context, name, newest));
}

export async function serverDetail({ store }: WorkspaceContext, name: string, newest = 0): Promise<ServerDetail> {
  return found((await store.directory.details(name, newest))[0], "such server");
}

async function save(
  context: WorkspaceContext,
  { server, ...given }: z.output<typeof settings> & { pins?: Pin[] },
): Promise<ServerJson> {
  if (!isTunnelUrl(given.url)) await checkUrlAllowed(context, given.url);
  const mode = given.credentials ?? given.credential_mode;
  await context.store.inventory.put(context.act, server, {
    url: given.url,
    headers: given.headers ?? undefined,
    plain: given.plain ? [...new Set(given.plain)] : undefined,
    personal: mode ? mode === "personal" : undefined,
    tokenHeader: given.token_header ?? undefined,
    dropsCredentials: given.drop_credentials,
    prefix: given.prefix ?? undefined,
    pins: given.pins,
    expose: FEATURES.filter((feature) => given.expose?.includes(feature)),
    timeoutMs: Math.ceil((given.timeout ?? DEFAULT_TIMEOUT_SECONDS) * 1000),
  });
  return readServerJson(context, server);
}

function toJson({ server, tools, credentials }: ServerDetail) {
  const { name, display_url, header_names, plain, masked, prefix, expose, profile, last_error } = server;
  const { withheld, awkward, faultySchemas } = tools;
  const shown = credentials.map(credentialJson);
  // The state of the workspace's sign-in. `not_needed` means that the server does not use OAuth.
  const signIn = shown.find(({ holder }) => holder === SHARED);
  const oauth = signIn?.status ?? (server.needs_oauth && !server.personal ? "connect_needed" : "not_needed");
  const warnings = [
    ...(server.listed_at === null && credentials.length === 0 && !isTunnelUrl(display_url)
      ? [
          server.personal
            ? `It has no tools until someone connects an account: wicket account connect ${name}`
            : `It needs a sign-in with OAuth, and has no tools until then: wicket server connect ${name}`,
        ]
      : []),
    ...plain
      .filter((each) => !isPlain([PATH, ...header_names, ...new URL(display_url).searchParams.keys()], each))
      .filter(() => !credentials.some(({ kind }) => kind === "headers"))
      .map((each) => `plain names ${quote(each)}, which is none of the server's headers or query parameters.`),
    ...(credentials.some(({ can_renew, lost }) => !can_renew && lost === null) ? [NO_REFRESH_TOKEN] : []),
    ...withheld.slice(0, 20).map((tool) => `${quote(tool.name)} is withheld from agents: ${tool.reason}.`),
    ...faultySchemas.map(
      (tool) =>
        `${quote(tool.name)} is listed without its outputSchema, which clients could not compile: ${tool.reason}.`,
    ),
    ...(awkward
      ? [
          `Some model APIs refuse names that are longer than 64 characters or hold more than letters, digits, _ and -. That concerns ${plural(awkward.count, "tool")}, such as ${quote(awkward.first)}.`,
        ]
      : []),
  ];
  return {
    name,
    // Any part of the URL that looks like a credential is masked.
    url: display_url,
    header_names,
    plain,
    // The headers and query parameters whose values are masked in what the server sends.
    masked,
    prefix,
    expose,
    timeout: server.timeout_ms / 1000,
    protocol: { version: profile.version, transport: profile.transport === "sse" ? "http_sse" : "streamable_http" },
    // The name and version that the server reports. Nothing verifies them.
    info: profile.info,
    tool_count: tools.offered,
    unreviewed: tools.unreviewed + (instructionsAwaitReview(server) ? 1 : 0),
    withheld,
    listed_at: iso(server.listed_at),
    oauth,
    credential_mode: server.personal ? "personal" : "shared",
    token_header: server.token_header,
    credentials: shown,
    health: {
      status: server.healthy ? "ok" : "failing",
      checked_at: iso(server.checked_at),
      last_error,
      last_error_at: iso(server.last_error_at),
    },
    warnings: warnings.map((message) => ({ path: "", message })),
  } as const;
}

export function credentialJson(credential: CredentialSummary) {
  const { holder, kind, issuer, scope, wanted_scope, lost, connected_by, connected_at } = credential;
  const cause = lost ?? (wanted_scope === null ? null : "The server has asked for more scope than was granted.");
  const status = cause === null ? "connected" : "reconnect_needed";
  return {
    holder,
    kind,
    status,
    cause,
    issuer,
    scope,
    wanted_scope,
    // False for a sign-in that brought no refresh token.
    can_renew: credential.can_renew === 1,
    connected_by,
    connected_at: iso(connected_at),
  } as const;
}
