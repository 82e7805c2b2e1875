// A member's own accounts at servers. Each operation acts on the caller's agent, and cannot name another.

import { found, Rejection } from "../state/rejection.ts";
import { endpointOf, openAddress, personalAddress } from "../state/server-access.ts";
import { connectPath } from "../state/workspace/credentials.ts";
import type { HeldCredential } from "../state/workspace/directory.ts";
import type { Server } from "../state/workspace/servers.ts";
import { quote } from "../text/strings.ts";
import { isRefusal } from "../upstream/failure.ts";
import { surveyServer } from "../upstream/survey.ts";
import { isTunnelUrl } from "../upstream/tunnel/protocol.ts";
import { beginOwnSignIn } from "./connections.ts";
import { consenterOf } from "./consent.ts";
import { type CredentialTarget, saveHeaders, targetFor } from "./credentials.ts";
import { inputOf, invalid, nothing, text } from "./inputs.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";
import { credentialJson } from "./servers.ts";

export type OwnAccount = ReturnType<typeof toJson>;

/** No message repeats it, since it is a credential. */
const token = text
  .trim()
  .min(1, "This cannot be empty.")
  .max(8000, "A token has at most 8,000 characters.")
  .regex(/^[\x20-\x7e]*$/, "A token has no line break and no character outside ASCII.");

export const listOwnAccounts = workspaceOperation({
  summary: "Lists the servers that take the caller's own account, and says which are connected.",
  role: "user",
  input: nothing,
  async run(context) {
    const { accounts } = await context.store.directory.accountsOf(context.operator.id);
    return { accounts: accounts.map((account) => toJson(context, account)) };
  },
});

export const readOwnAccount = workspaceOperation({
  summary: "Says whether the caller's account at a server is connected, and gives the link for signing in.",
  role: "user",
  input: inputOf({
    server: text,
    for: text.optional().describe("Refuse unless this is the id of the caller's agent."),
  }),
  run: async (context, input) => toJson(context, await accountAt(context, input.server, input.for)),
});

export const putOwnToken = workspaceOperation({
  summary: "Connects the caller's account at a server with a token. One that the server refuses is not stored.",
  role: "user",
  audit: "credential.put",
  input: inputOf({ server: text, token }),
  async run(context, { server: name, token: pasted }) {
    const { server } = await accountAt(context, name);
    const target = await ownTarget(context, server);
    // A token that comes with its scheme, such as Basic, is sent as it is.
    const isBare = server.token_header === "authorization" && !pasted.includes(" ");
    const headers = { [server.token_header]: isBare ? `Bearer ${pasted}` : pasted };
    if (await isRefused(context, server, headers))
      throw invalid("token", `The server ${quote(name)} refused this token, so it was not stored.`);
    await saveHeaders(context.env, target, headers);
    return toJson(context, await accountAt(context, name));
  },
});

/** Only the dashboard uses this operation, since the sign-in is tied to the browser that the member is signed in with. */
export const signInToOwnAccount = workspaceOperation({
  summary: "Begins the caller's sign-in to a server with OAuth.",
  role: "user",
  audit: "credential.connect",
  input: inputOf({ server: text }),
  async run(context, { server }) {
    const account = await accountAt(context, server);
    return beginOwnSignIn(context, account, await ownTarget(context, account.server));
  },
});

export const disconnectOwnAccount = workspaceOperation({
  summary: "Forgets the caller's credential for a server.",
  role: "user",
  audit: "credential.delete",
  input: inputOf({ server: text }),
  async run(context, { server }) {
    const { credential } = await accountAt(context, server);
    const { holder } = found(credential, `account of yours at the server ${quote(server)}`);
    await context.store.inventory.removeCredential(context.act, server, holder);
  },
});

/** A server that is not personal gets the same answer as one that does not exist. */
async function accountAt(
  { store, operator }: WorkspaceContext,
  name: string,
  linkedFor?: string,
): Promise<HeldCredential> {
  const { agent, accounts } = await store.directory.accountsOf(operator.id);
  if (linkedFor !== undefined && linkedFor !== agent) {
    const message = `This link was made for someone else, and you are signed in as ${quote(operator.name)}. Use the link that your own client shows.`;
    throw new Rejection("forbidden", message);
  }
  const account = accounts.find(({ server }) => server.name === name);
  return found(account, `server named ${quote(name)} that takes personal credentials`);
}

async function ownTarget(context: WorkspaceContext, server: Server): Promise<CredentialTarget> {
  if (!server.personal)
    throw new Rejection("conflict", `The server ${quote(server.name)} no longer takes personal credentials.`);
  const agent = await context.store.clients.ensureAgent(consenterOf(context.operator));
  return { ...(await targetFor(context, server, agent)).target, isSelf: true };
}

/** Whether the server refuses these headers. False if it is down, since that says nothing about the token. */
async function isRefused(
  { env, workspace }: WorkspaceContext,
  server: Server,
  own: Record<string, string>,
): Promise<boolean> {
  const address = personalAddress(await openAddress(env, workspace.id, server));
  const endpoint = endpointOf(env, { ...address, headers: { ...address.headers, ...own } });
  return surveyServer(endpoint, []).then(() => false, isRefusal);
}

function toJson({ origin, workspace }: WorkspaceContext, { server, credential }: HeldCredential) {
  const shown = credential && credentialJson(credential);
  return {
    server: server.name,
    // Where the credential is sent. Null behind a tunnel, which takes only a pasted token.
    host: isTunnelUrl(server.display_url) ? null : new URL(server.display_url).host,
    status: shown?.status ?? "not_connected",
    cause: shown?.cause ?? null,
    method: shown ? (shown.kind === "headers" ? "token" : "oauth") : null,
    scope: shown?.scope ?? null,
    connected_at: shown?.connected_at ?? null,
    // Null if the server no longer takes personal credentials.
    connect_url: server.personal ? origin + connectPath(workspace.name, server.name) : null,
  } as const;
}
