// An audit entry in words. An action or a detail that is not listed here is worded from its own name.

import type { AuditEntry } from "../../control/audit.ts";
import { BASELINE, policyPhrase } from "../../policy/baseline.ts";
import { SHARED } from "../../state/workspace/credentials.ts";
import { policyLabel } from "../../state/workspace/policies.ts";
import { formatNumber, plural } from "../../text/strings.ts";
import { wordsOf } from "../ui/text.tsx";

const MAX_LISTED = 10;
const ID = /^[0-9a-f]{24}$/;

export interface AuditWording {
  sentence: string;
  /** What the sentence leaves out, such as "Role: viewer". */
  details: string[];
}

interface Subject {
  who: string;
  /** The target's name in quotes. */
  it: string;
  target: string;
  details: Record<string, unknown>;
  /** A detail as it was stored. Once taken, it is not listed again. */
  take(key: string): unknown;
  /** Takes a detail that is a name, or the id of something that has one. */
  named(key: string): string;
}

const VERBS: Record<string, string> = {
  create: "added",
  add: "added",
  put: "saved",
  update: "changed",
  delete: "removed",
  remove: "removed",
};

const policy = ({ target, it }: Subject): string =>
  target === policyLabel(null) ? policyPhrase("") : policyPhrase(target === BASELINE ? target : it);
const holder = (entry: Subject): string =>
  entry.take("holder") === SHARED ? "the shared credential" : `the credential of ${entry.named("holder")}`;

const SENTENCES: Record<string, (entry: Subject) => string> = {
  "agent.cancel": (e) => `${e.who} ended the running calls of the agent ${e.it}`,
  "agent.connect": (e) => `${e.who} connected the client ${e.named("client_name")} as the agent ${e.it}`,
  "agent.disconnect": (e) =>
    `${e.who} disconnected ${e.details.client_name ? `the client ${e.named("client_name")}` : "a client"} of the agent ${e.it}`,
  "agent.rotate": (e) => `${e.who} replaced the key of the agent ${e.it}`,
  "agent.update": (e) => `${e.who} ${suspension(e)} the agent ${e.it}`,
  "approval.decide": (e) =>
    `${e.who} ${e.take("decision") === "approve" ? "approved" : "rejected"} a call of ${e.named("tool")} by the agent ${e.named("agent")}`,
  "call.read_result": (e) => `${e.who} read the result of the call ${e.it}`,
  "catalog.import": (e) => `${e.who} imported ${e.it} into the catalogue`,
  "catalog.publish": (e) => `${e.who} published ${e.it} in the catalogue`,
  "catalog.remove": (e) => `${e.who} removed ${e.it} from the catalogue`,
  "catalog.remove_registry": (e) => `${e.who} removed the registry ${e.it} from the catalogue`,
  "catalog.schedule": (e) => `${e.who} changed the schedule of the registry ${e.it}`,
  "catalog.stop_sync": (e) => `${e.who} stopped the sync of the registry ${e.it}`,
  "catalog.sync": (e) => `${e.who} started a sync of the registry ${e.it}`,
  "catalog.upload": (e) => `${e.who} uploaded tools for the catalogue`,
  "credential.connect": (e) => `${e.who} signed in to the server ${e.it}, as ${holder(e)}`,
  "credential.delete": (e) => `${e.who} removed ${holder(e)} for the server ${e.it}`,
  "credential.lost": (e) => `The authorization server ended ${holder(e)} for the server ${e.it}`,
  "credential.put": (e) => `${e.who} stored ${holder(e)} for the server ${e.it}`,
  "destination.add": (e) => `${e.who} made ${e.named("destination")} a known destination`,
  "destination.remove": (e) => `${e.who} removed the known destination ${e.named("destination")}`,
  "member.rotate": (e) => `${e.who} replaced the token of the member ${e.it}`,
  "otlp.delete": (e) => `${e.who} stopped exporting calls to OpenTelemetry`,
  "otlp.put": (e) => `${e.who} began to export calls to ${e.named("url")}`,
  "policy.delete": (e) => `${e.who} removed ${policy(e)}`,
  "policy.edit": (e) => `${e.who} changed the rules for tools in ${policy(e)}`,
  "policy.notice": (e) => `Someone wrote ${policy(e)} straight to KV`,
  "policy.recommend": (e) => `${e.who} added recommended rules to ${policy(e)}`,
  "policy.rollback": (e) => `${e.who} restored revision ${e.take("restores")} of ${policy(e)}`,
  "policy.save": (e) => `${e.who} saved ${policy(e)}`,
  "rating.override": (e) => `${e.who} rated the tool ${e.named("tool")} of the server ${e.it} as ${e.take("category")}`,
  "rating.reset": (e) =>
    `${e.who} gave the tool ${e.named("tool")} of the server ${e.it} the classifier's rating again`,
  "sealing.rotate": (e) => `${e.who} encrypted the stored secrets again with the present sealing key`,
  "server.accept": (e) => `${e.who} accepted ${reviewed(e)} of the server ${e.it}`,
  "server.decline": (e) => `${e.who} declined ${reviewed(e)} of the server ${e.it}`,
  "server.notice": notice,
  "server.put": (e) => {
    if (!e.details.personal) e.take("token_header");
    return `${e.who} saved the server ${e.it}`;
  },
  "server.refresh": (e) =>
    `${e.who} checked the server ${e.it}, whose tools had ${e.take("changed") ? "changed" : "not changed"}`,
  "sign_in_link.create": (e) => `${e.who} made a link that signs in to the dashboard once`,
  "sso.update": (e) => `${e.who} changed the settings for single sign-on`,
  "tunnel.revoke": (e) => `${e.who} revoked the tunnel's token for the server ${e.it}`,
  "tunnel.token": (e) => `${e.who} made a tunnel's token for the server ${e.it}`,
  "workspace.apply": (e) => `${e.who} applied a folder of files to the workspace ${e.it}`,
  "workspace.update": (e) => `${e.who} ${suspension(e)} the workspace ${e.it}`,
};

const LABELS: Record<string, string> = {
  display_url: "URL",
  url: "URL",
  header_names: "Headers",
  plain: "Never masked",
  items: "Now as in the files",
  masked: "Masked in results",
  expose: "Also lets through",
  timeout_ms: "Timeout",
  expires_at: "Expires",
  oauth: "OAuth",
  oauth_policy: "Policy for OAuth clients",
  redirect_host: "Returns to",
  approvals: "Approvals so far",
  ratings: "New ratings",
  personal: "Takes only personal credentials",
  token_header: "Header for personal tokens",
  log_retention_days: "Days that calls are kept",
  log_max_megabytes: "Largest log, in MB",
  log_results: "Keep results",
  log_results_days: "Days that results are kept",
  policy_revisions: "Revisions kept of each policy",
  tool_refresh_minutes: "Minutes between tool checks",
};

const WHEN_EMPTY: Record<string, string> = { expires_at: "never", policy_revisions: "all" };

/** These are for programs, and stay in the API. */
const UNSHOWN = ["client_id", "hash", "approval"];
/** SQLite stores these as 0 or 1. */
const FLAGS = ["oauth", "personal", "suspended"];

/** `names` has the name for each id that still has one. */
export function wordingOf(entry: AuditEntry, names: Map<string, string>): AuditWording {
  const { action, target, actor_name: who } = entry;
  const details: Record<string, unknown> = { ...entry.details };
  const taken = new Set(UNSHOWN);
  const nameOf = (value: unknown): string | undefined =>
    typeof value === "string" ? (names.get(value) ?? (ID.test(value) ? undefined : value)) : undefined;
  const quoted = (value: unknown): string => (nameOf(value) === undefined ? "(removed)" : `“${nameOf(value)}”`);
  const take = (key: string): unknown => taken.add(key) && details[key];
  const subject = { who, target, details, it: quoted(target), take, named: (key: string) => quoted(take(key)) };

  const [noun = "", verb = ""] = action.replaceAll("_", " ").split(".");
  const sentence =
    SENTENCES[action]?.(subject) ??
    (Object.hasOwn(VERBS, verb)
      ? `${who} ${VERBS[verb]} the ${noun} ${subject.it}`
      : `${who} used “${verb}” on the ${noun} ${subject.it}`);

  // That a value is empty is news only if it was changed.
  const isChange = verb === "update";
  const listed = Object.entries(details).flatMap(([key, value]) => {
    const words = taken.has(key) || value === nameOf(target) ? undefined : describe(key, value, nameOf);
    const isNews = words !== undefined && (isChange || (words !== "" && words !== "no"));
    return isNews ? `${LABELS[key] ?? wordsOf(key)}: ${words || (WHEN_EMPTY[key] ?? "none")}` : [];
  });
  return { sentence: `${sentence}.`, details: listed };
}

/** Empty for no value, and undefined for an id that has no name. */
function describe(key: string, value: unknown, nameOf: (value: unknown) => string | undefined): string | undefined {
  if (value === null) return "";
  if (typeof value === "boolean" || FLAGS.includes(key)) return value ? "yes" : "no";
  if (typeof value === "string") return nameOf(value);
  if (typeof value === "number") {
    if (key.endsWith("_ms")) return plural(value / 1000, "second");
    if (!key.endsWith("_at")) return formatNumber(value);
    return value === 0 ? "" : `${new Date(value).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  }
  if (Array.isArray(value)) return listOf(value.flatMap((each) => describe("", each, nameOf) || []));
  const members = Object.entries(value ?? {}).filter(([name]) => !UNSHOWN.includes(name));
  return members
    .flatMap(([name, each]) => {
      const words = describe(name, each, nameOf);
      return words ? (name === "name" ? words : `${name.replaceAll("_", " ")} ${words}`) : [];
    })
    .join(" ");
}

function suspension({ take }: Subject): string {
  const suspended = take("suspended");
  return suspended === undefined ? "changed" : suspended ? "suspended" : "resumed";
}

/** The tools and the instructions that a review was about. */
function reviewed({ take }: Subject): string {
  const tools = namesIn(take("tools"), take("count"));
  return [tools, take("instructions") && "the instructions"].filter(Boolean).join(" and ");
}

function notice(entry: Subject): string {
  const { take, it } = entry;
  const gone = namesIn(take("removed"), take("removed_count"));
  const fresh = reviewed(entry);
  const news = [gone && `no longer lists ${gone}`, fresh && `has ${fresh} to review`];
  return `The server ${it} ${news.filter(Boolean).join(", and ")}`;
}

/** `tools` may be only the first of `count`. */
function namesIn(tools: unknown, count: unknown): string {
  const names = (Array.isArray(tools) ? tools : []).map((tool) => `“${tool.name ?? tool}”`);
  const total = typeof count === "number" ? count : names.length;
  return total === 0 ? "" : `the ${total === 1 ? "tool" : "tools"} ${listOf(names, total)}`;
}

function listOf(items: string[], total = items.length): string {
  const shown = items.slice(0, MAX_LISTED);
  const more = total > shown.length ? ` and ${formatNumber(total - shown.length)} more` : "";
  return shown.join(", ") + more;
}
