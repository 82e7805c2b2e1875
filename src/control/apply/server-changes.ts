// What differs between a folder's servers and a workspace's. Without secrets, no server is contacted and none is compared.

import { pointer } from "../../json/value.ts";
import { displayUrl, MASK } from "../../security/credential-mask.ts";
import { Rejection } from "../../state/rejection.ts";
import type { ApplyStatus, ChangeSet, ServerAddress } from "../../state/workspace/applier.ts";
import { SHARED } from "../../state/workspace/credentials.ts";
import type { ServerDetail } from "../../state/workspace/directory.ts";
import { MAX_SERVERS, type ServerInput } from "../../state/workspace/inventory.ts";
import type { Server } from "../../state/workspace/servers.ts";
import { plural, quote } from "../../text/strings.ts";
import { isTunnelUrl } from "../../upstream/tunnel/protocol.ts";
import { checkUrlAllowed } from "../allowed-url.ts";
import { headers as headersInput, validate } from "../inputs.ts";
import type { WorkspaceContext } from "../operation.ts";
import { actionOf, type Comparison, differences } from "./changes.ts";
import type { Folder } from "./folder.ts";
import { DEFAULTS, type DeclaredServer, type ServerSettings } from "./servers-file.ts";
import { fill, originIn, secretsOf, variablesIn, withMaskedVariables } from "./template.ts";

export type Secrets = Map<string, string>;

export interface ServerComparison extends Comparison, Pick<ChangeSet, "servers" | "removedServers"> {
  /** The servers whose tools only a listing can tell. */
  unlisted: string[];
  /** The new prefix of each server whose prefix changes. */
  prefixes: Map<string, string>;
}

interface Subject {
  wanted: DeclaredServer;
  old: ServerDetail | undefined;
  template: ServerAddress | undefined;
  secrets: Secrets | undefined;
}

const SETTINGS = Object.keys(DEFAULTS) as (keyof ServerSettings)[];

export async function compareServers(
  context: WorkspaceContext,
  { servers }: Folder,
  { templates }: ApplyStatus,
  { prune, secrets }: { prune: boolean; secrets: Secrets | undefined },
): Promise<ServerComparison> {
  const current = await context.store.directory.details();
  const result: ServerComparison = {
    changes: [],
    kept: [],
    errors: [],
    servers: [],
    removedServers: [],
    unlisted: [],
    prefixes: new Map(),
  };
  for (const wanted of servers?.list ?? []) {
    const { name } = wanted;
    const old = current.find(({ server }) => server.name === name);
    await addServer(context, result, { wanted, old, template: templates.get(name), secrets }).catch(
      (error: unknown) => {
        if (!servers || !(error instanceof Rejection) || error.code !== "invalid_input") throw error;
        result.errors.push({ file: servers.file, ...servers.source.problemAt(pointer([name]), error.message) });
      },
    );
  }
  for (const detail of current) {
    const { name } = detail.server;
    if (servers?.list.some((each) => each.name === name)) continue;
    if (prune && servers) {
      result.changes.push({ kind: "server", name, action: "delete", details: ["drops its pins", ...losses(detail)] });
      result.removedServers.push(name);
    } else result.kept.push({ kind: "server", name });
  }
  if ((servers?.list.length ?? 0) + result.kept.length > MAX_SERVERS)
    result.errors.push({ file: "", path: "", message: `A workspace has at most ${MAX_SERVERS} servers.` });
  return result;
}

export function settingsOf({ plain, prefix, expose, timeout_ms, personal, token_header }: Server): ServerSettings {
  const credentials = personal ? "personal" : "shared";
  return { plain, prefix: prefix || undefined, expose, timeout: timeout_ms / 1000, credentials, token_header };
}

async function addServer(context: WorkspaceContext, result: ServerComparison, subject: Subject): Promise<void> {
  const { wanted, old, secrets } = subject;
  const { name } = wanted;
  const address = secrets && filled(wanted, secrets);
  const shown = shownUrl(subject);
  const isKnown = variablesIn(shown).length === 0;
  if (address && URL.parse(address.url)?.origin !== URL.parse(shown)?.origin)
    throw new Rejection("invalid_input", "With its variables filled in, url leads to another host than it names.");
  if (isKnown && !isTunnelUrl(shown)) await checkUrlAllowed(context, address?.url ?? shown);
  const moves = old !== undefined && isKnown && originIn(shown) !== originIn(old.server.display_url);
  checkKeptValues(subject, moves);

  // A prefix that the gateway added to settle a clash of names stays, unless the file gives another.
  const prefix = wanted.prefix ?? (!old || old.server.prefix === `${name}__` ? old?.server.prefix : "");
  const ofAddress = address && old ? await secretChanges(context, subject, old, address) : addressChanges(subject);
  const details = [
    ...ofAddress,
    ...differences(old ? settingsOf(old.server) : DEFAULTS, { ...wanted, prefix }, SETTINGS),
  ];
  if (details.length === 0) return;

  if (ofAddress.length > 0) details.push(...usesOfVariables(wanted, shown));
  if (old && moves) details.push(...losses(old));
  else if (old?.credentials.some(isSignIn) && ofAddress.some((line) => /^header authorization: (?!removed)/.test(line)))
    details.push("drops the workspace's sign-in");
  if (old && !isKnown && ofAddress.length > 0)
    details.push(...losses(old).map((loss) => `${loss}, if the origin changes`));
  result.changes.push({ kind: "server", name, action: actionOf(old, wanted), details });
  if (!old || ofAddress.length > 0) result.unlisted.push(name);
  if (old && prefix !== old.server.prefix) result.prefixes.set(name, prefix ?? "");
  if (address) result.servers.push([name, inputOf(wanted, address, shown, prefix)]);
}

function usesOfVariables(wanted: DeclaredServer, shown: string): string[] {
  const [secrets, inHost] = [secretsOf(wanted), variablesIn(originIn(wanted.url))];
  return [
    ...(secrets.length > 0 ? [`sends ${secrets.join(", ")} to ${originIn(shown)}`] : []),
    ...(inHost.length > 0 ? [`takes its host from ${inHost.join(", ")}, and shows that host to viewers`] : []),
  ];
}

function filled({ url, headers }: ServerAddress, secrets: Secrets): ServerAddress {
  const valueFor = (variable: string): string => secrets.get(variable) ?? "";
  const values = Object.entries(headers).map(([name, template]) => [name, fill(template, valueFor)]);
  const address = { url: fill(url, valueFor), headers: validate(headersInput, Object.fromEntries(values)) };
  if (URL.canParse(address.url)) return address;
  throw new Rejection("invalid_input", `With ${variablesIn(url).join(" and ")} filled in, url is not a full URL.`);
}

/** The URL as a viewer may see it. Without secrets, a variable in its origin stays as it is written. */
function shownUrl({ wanted: { url, plain }, secrets }: Subject): string {
  const masked = withMaskedVariables(url);
  if (!secrets && variablesIn(masked).length > 0) return masked;
  // A variable may hold a whole URL, and then its path may be the secret.
  const hostOf = (value = ""): string =>
    value.length > originIn(value).length + 1 ? `${originIn(value)}/${MASK}` : value;
  return displayUrl(
    fill(masked, (variable) => hostOf(secrets?.get(variable))),
    plain,
  );
}

/**
 * What a plan can tell: from the files of the last apply, or else from what the API shows of the server. Without those
 * files each use of a variable counts as a change, so that no secret is sent somewhere that no plan has named.
 */
function addressChanges(subject: Subject): string[] {
  const { wanted, old, template } = subject;
  const before = old?.server.display_url;
  const isKept = wanted.url === before && before.includes(MASK);
  const hasVariables = (text: string): boolean => variablesIn(text).length > 0;
  const urlDiffers = template ? template.url !== wanted.url : hasVariables(wanted.url) || shownUrl(subject) !== before;
  const changed = Object.entries(wanted.headers)
    .filter(([name, value]) => (template ? value !== MASK && template.headers[name] !== value : hasVariables(value)))
    .map(([name]) => name);
  return describeAddress(subject, !old || (!isKept && urlDiffers), changed);
}

async function secretChanges(
  { store }: WorkspaceContext,
  subject: Subject,
  { server }: ServerDetail,
  address: ServerAddress,
): Promise<string[]> {
  const { url, headers } = await store.applier.compareSecrets(server.name, address);
  return describeAddress(subject, url, headers);
}

function describeAddress(subject: Subject, urlDiffers: boolean, changedHeaders: string[]): string[] {
  const { wanted, old } = subject;
  const [shown, before, had] = [shownUrl(subject), old?.server.display_url, old?.server.header_names ?? []];
  const url = before === undefined ? shown : before === shown ? "a masked part changes" : `${before} → ${shown}`;
  const names = Object.keys(wanted.headers);
  return [
    ...(urlDiffers ? [`url: ${url}`] : []),
    ...names.filter((name) => !had.includes(name)).map((name) => `header ${name}: added`),
    ...changedHeaders.filter((name) => had.includes(name)).map((name) => `header ${name}: new value`),
    ...had.filter((name) => !names.includes(name)).map((name) => `header ${name}: removed`),
  ];
}

/** A file must not take a stored secret to another host, nor drop people's accounts unasked. */
function checkKeptValues({ wanted, old }: Subject, moves: boolean): void {
  const refuse = (message: string): never => {
    throw new Rejection("invalid_input", message);
  };
  const advice = "Take the value from the environment with $" + "{NAME}.";
  if (wanted.url.includes(MASK) && wanted.url !== old?.server.display_url)
    refuse(`A part of url reads ${MASK}, and the workspace has no such URL to keep. ${advice}`);
  for (const [header, value] of Object.entries(wanted.headers)) {
    if (value === MASK && (moves || !old?.server.header_names.includes(header)))
      refuse(`The header ${quote(header)} reads ${MASK}, and none is stored for this host. ${advice}`);
  }
  const own = old && moves && !wanted.dropsCredentials ? ownCredentials(old) : 0;
  if (own > 0)
    refuse(
      `Moving to another origin drops the own credentials of ${plural(own, "agent")}. To go ahead, add drop_credentials: true.`,
    );
}

function losses(detail: ServerDetail): string[] {
  const own = ownCredentials(detail);
  return [
    ...(detail.credentials.some(isSignIn) ? ["drops the workspace's sign-in"] : []),
    ...(own > 0 ? [`drops the own credentials of ${plural(own, "agent")}`] : []),
    ...(isTunnelUrl(detail.server.display_url) ? ["ends its tunnel"] : []),
  ];
}

function isSignIn({ holder }: { holder: string }): boolean {
  return holder === SHARED;
}

function ownCredentials({ credentials }: ServerDetail): number {
  return credentials.filter((each) => !isSignIn(each)).length;
}

function inputOf(
  wanted: DeclaredServer,
  address: ServerAddress,
  shown: string,
  prefix: string | undefined,
): ServerInput {
  return {
    ...address,
    shownUrl: shown,
    plain: wanted.plain,
    personal: wanted.credentials === "personal",
    tokenHeader: wanted.token_header,
    dropsCredentials: wanted.dropsCredentials,
    prefix,
    expose: wanted.expose,
    timeoutMs: Math.round(wanted.timeout * 1000),
  };
}
