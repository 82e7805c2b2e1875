import * as z from "zod";
import { unifiedDiff } from "../json/diff.ts";
import { BASELINE } from "../policy/baseline.ts";
import { CATEGORIES } from "../policy/category.ts";
import type { PolicyEdit } from "../policy/edit/entries.ts";
import { failure, TOO_LARGE } from "../policy/edit/rewrite.ts";
import type { Effect } from "../policy/effect/effect.ts";
import { readTrusted } from "../policy/flow/trust.ts";
import type { Problem } from "../policy/model.ts";
import { didYouMean } from "../policy/read/nearest.ts";
import { summarize } from "../policy/read/read.ts";
import { Invalid } from "../policy/read/readers.ts";
import { ATTACKS } from "../risk/attacks.ts";
import { allowOnly, applyDefence, applyRule } from "../risk/edit.ts";
import { applyRules, firstSentence, MAX_COMMENT_LENGTH, type Recommendable, roomForRules } from "../risk/recommend.ts";
import type { Assessed } from "../risk/rules.ts";
import { catalogOf } from "../state/catalog/catalog.ts";
import { found, Rejection, unwrap } from "../state/rejection.ts";
import type { Route } from "../state/workspace/tools.ts";
import { commaSeparated, plural, quote } from "../text/strings.ts";
import { accessOperation, ITS_POLICY } from "./access-operation.ts";
import { descriptionOf, withDefinitions } from "./definitions.ts";
import { effectOfDraft } from "./effects.ts";
import { flag, inputOf, invalid, oneOf, text, time } from "./inputs.ts";
import { type Learned, learn, replayLearned } from "./learning.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";
import { checkRevision, ifMatch, savePolicy } from "./policies.ts";
import {
  editable,
  exactText,
  policyName,
  readRemembered,
  requireValid,
  type StoredPolicy,
  storedPolicy,
  warningsFor,
} from "./policy-context.ts";
import { snapshotOf } from "./snapshot.ts";

export interface Proposal {
  /** The whole policy with the recommendation in it. */
  text: string;
  /** Empty if the policy has nothing to gain. */
  diff: string;
  /** Explains each part of the request that could not be applied. */
  notes: string[];
  warnings: Problem[];
  effect?: Effect | undefined;
  /** Points to the guarded profile, if the policy has no `flow` rule. */
  hint?: string;
  /** With the learned profile: what each rule rests on, and what the policy would have done with the logged calls. */
  learned?: Learned | undefined;
  replay?: Awaited<ReturnType<typeof replayLearned>>;
  /** In a preview, this is the revision that it is based on, or 0 if there is no policy yet. */
  revision: number;
}

type RecommendedDraft = Omit<Proposal, "warnings"> & { stored: StoredPolicy | undefined };

/** A tool to recommend a rule for. One from the catalogue has no route. */
type Candidate = Recommendable & Partial<Pick<Route, "ownName" | "hash">>;

const GUARDED_HINT =
  "These rules do not stop an agent that obeys an order planted in what it reads. The guarded profile does.";

/** A query has no lists, so there the entries are separated by commas. */
const trust = z
  .preprocess(
    (value: string | string[]) => (typeof value === "string" ? commaSeparated(value) : value),
    z.array(text, "Expected a list of domains, addresses, hosts or account numbers.").max(1000),
  )
  .transform((entries, context) =>
    entries.flatMap((entry, index) => {
      const trusted = readTrusted(entry);
      if (trusted instanceof Invalid) context.addIssue({ code: "custom", path: [index], message: trusted.message });
      return trusted instanceof Invalid ? [] : trusted;
    }),
  );

const subject = {
  policy: policyName,
  profile: oneOf(["basic", "guarded", "learned"])
    .optional()
    .describe("guarded adds flow, and approval for code. learned allows what the logged calls needed. Default: basic."),
  agent: text.optional().describe("With learned: this agent's calls, whichever policy it had. Its id or name."),
  since: time.optional().describe("With learned: only the calls from this time on."),
  until: time.optional().describe("With learned: only the calls before this time."),
  trust: trust.optional().describe("With guarded: your own domains, and single addresses, hosts or accounts."),
  server: text.optional().describe("Only this server's tools. Default: the whole workspace."),
  tool: text.optional().describe("Only this tool's rule, for each server that offers it."),
  only: flag.optional().describe("Allow the tool and no other."),
  category: oneOf(CATEGORIES).optional().describe("For a tool that the workspace does not have yet."),
  suspect: flag.optional().describe("The catalogue shows signs of poisoning in the tool, so its rule is to hide it."),
  catalog_server: text.optional().describe("The rules for this catalogue server's tools, by its slug."),
  attack: oneOf(ATTACKS.map(({ slug }) => slug))
    .optional()
    .describe("The rule that helps against this attack."),
};

type RecommendationInput = z.output<z.ZodObject<typeof subject>>;

const OF_LEARNED = ["agent", "since", "until"] as const;
const OF_OTHER_PROFILES = [
  "trust",
  "server",
  "tool",
  "only",
  "category",
  "suspect",
  "catalog_server",
  "attack",
] as const;

export const previewRecommendation = workspaceOperation({
  summary: "Shows the policy with the recommended rules added. The operator's own rules and comments stay.",
  role: "viewer",
  input: inputOf(subject),
  run: async (context, input) => previewOf(context, input.policy, await propose(context, input)),
});

export const applyRecommendation = accessOperation({
  summary: "Adds the recommended rules to the policy, and saves it.",
  role: "editor",
  audit: "policy.recommend",
  changes: ITS_POLICY,
  input: inputOf({ ...subject, if_match: ifMatch }),
  async run(context, { if_match, ...input }): Promise<Proposal & { changed: boolean }> {
    const { policy } = input;
    const { stored, ...proposal } = await propose(context, input);
    checkRevision(if_match, proposal.revision);
    if (proposal.text === stored?.text)
      return { ...(await previewOf(context, policy, { ...proposal, stored })), changed: false };
    // Even without If-Match, this must not overwrite a save that happened since the policy was read.
    const saved = await savePolicy(context, proposal.text, { policy, expected: [proposal.revision] });
    return { ...proposal, ...saved };
  },
});

async function previewOf(
  context: WorkspaceContext,
  policy: string,
  { stored, ...draft }: RecommendedDraft,
): Promise<Proposal> {
  const reading = requireValid(await readRemembered(context, draft.text));
  const warnings = await warningsFor(context, policy, reading, stored);
  return { ...draft, warnings, effect: await effectOfDraft(context, policy, reading.policy) };
}

async function propose(context: WorkspaceContext, input: RecommendationInput): Promise<RecommendedDraft> {
  const stored = await storedPolicy(context, input.policy);
  const { policy, profile, agent, since, until } = input;
  const isLearned = profile === "learned";
  const stray = (isLearned ? OF_OTHER_PROFILES : OF_LEARNED).find((key) => (input[key] ?? false) !== false);
  if (stray)
    throw invalid(stray, isLearned ? "The profile learned does not take this." : "This needs the profile learned.");
  const selection = { policy, agent, since, until };
  const edit: PolicyEdit & { learned?: Learned } = await (isLearned
    ? learn(context, stored, selection)
    : edited(context, stored, input));
  if (!edit.valid)
    throw new Rejection("invalid_policy", `The rules cannot be added. ${summarize(edit.errors)}`, edit.errors);
  const revision = stored?.revision ?? 0;
  const notes = [...edit.notes, ...(input.tool === undefined ? [] : await uncoveredAgents(context, input.policy))];
  const isUnguarded =
    (profile ?? "basic") === "basic" &&
    (input.tool ?? input.attack) === undefined &&
    !(stored?.reading.valid && stored.reading.policy.flow);
  const diff = unifiedDiff(
    { name: `revision ${revision}`, text: stored?.text ?? "" },
    { name: "recommended", text: edit.text },
  );
  const draft = { text: edit.text, diff, notes, revision, stored, ...(isUnguarded && { hint: GUARDED_HINT }) };
  if (!isLearned) return draft;
  return { ...draft, learned: edit.learned, replay: await replayLearned(context, selection, edit.text, !stored) };
}

/** Someone who applies one tool's rule expects it to hold for every agent. */
async function uncoveredAgents({ store }: WorkspaceContext, policy: string): Promise<string[]> {
  const others =
    policy === BASELINE ? [] : (await store.agents.assignments()).filter((agent) => (agent.policy ?? "") !== policy);
  if (others.length === 0) return [];
  const names = others
    .slice(0, 3)
    .map(({ name }) => quote(name))
    .join(", ");
  return [
    `This rule does not bind ${plural(others.length, "agent")} under other policies, such as ${names}. To bind every agent, apply it to the baseline.`,
  ];
}

async function edited(
  context: WorkspaceContext,
  stored: StoredPolicy | undefined,
  input: RecommendationInput,
): Promise<PolicyEdit> {
  const current = editable(context, exactText(stored));
  const { server, tool, only, category, suspect, catalog_server, attack, profile, trust: trusted } = input;
  if ([tool, catalog_server, attack].filter((each) => each !== undefined).length > 1)
    throw new Rejection("invalid_input", "Give only one of tool, catalog_server and attack.");
  if (trusted && profile !== "guarded") throw invalid("trust", "This needs the profile guarded.");
  if (tool !== undefined && profile === "guarded")
    throw invalid("profile", "The guarded profile is for all tools. Leave tool out.");
  const snapshot = await snapshotOf(context);
  const servers = snapshot.servers.map(({ name }) => name).filter((name) => name === (server ?? name));
  if (server !== undefined) found(servers[0], `server named ${quote(server)}`);
  const routes = snapshot.routes.filter((route) => servers.includes(route.server));
  if (only && tool === undefined) throw invalid("only", "This needs the name of a tool.");
  const defence = ATTACKS.find(({ slug }) => slug === attack);
  if (defence) return applyDefence(current, defence, routes);
  if (tool === undefined) {
    if (routes.length === 0 && catalog_server === undefined)
      throw new Rejection("invalid_input", "There are no tools to recommend rules for. Add a server first.");
    const guard = profile === "guarded" ? { trust: trusted ?? [] } : undefined;
    if (guard && routes.some(({ grave }) => grave?.includes("unrated")))
      throw new Rejection("conflict", "The tools are being rated again after an upgrade. Try again in a minute.");
    if (stored?.reading.valid === false) return stored.reading;
    const own = await withSuspects(context, routes);
    const tools = catalog_server === undefined ? own : await ofCatalog(context, catalog_server, own);
    const { undecided, room } = roomForRules(stored?.reading, tools, guard);
    if (room < 0) return failure(TOO_LARGE);
    const described = await descriptionsOf(context, undecided, room);
    return applyRules(
      current,
      tools.map((each) => described.get(each) ?? each),
      guard,
    );
  }

  const copies = routes.filter(({ name, ownName }) => name === tool || ownName === tool);
  const rated = await Promise.all(copies.map((route) => withFindings(context, route)));
  const tools = (rated.length === 0 && category ? [{ name: tool, category }] : rated).map((each) => ({
    ...each,
    suspect,
  }));
  if (tools.length === 0) {
    const names = routes.map(({ name }) => name);
    throw new Rejection("not_found", `There is no tool named ${quote(tool)}.${didYouMean(tool, names)}`);
  }
  if (!only) return applyRule(current, ...tools);
  const chosen = tools.find(({ name }) => name === tool || tools.length === 1);
  if (chosen) return allowOnly(current, chosen);
  throw invalid("tool", `Several servers offer it. Name one: ${tools.map(({ name }) => quote(name)).join(", ")}.`);
}

/** A catalogue server's tools. A tool that the workspace has too, under any prefix, replaces the catalogue's. */
async function ofCatalog(context: WorkspaceContext, slug: string, own: Candidate[]): Promise<Candidate[]> {
  const { tools } = await unwrap(catalogOf(context.env).server(slug));
  const listedNames = new Set<string | undefined>(tools.map(({ name }) => name));
  const byOwnName = Map.groupBy(
    own.filter(({ ownName }) => listedNames.has(ownName)),
    ({ ownName }) => ownName,
  );
  return tools.flatMap((listed): Candidate[] => {
    const { name, category, description, findings } = listed;
    const copies = byOwnName.get(name)?.map((copy) => ({ ...copy, findings }));
    return copies ?? [{ name, category, description, findings }];
  });
}

async function withFindings({ store }: WorkspaceContext, route: Route): Promise<Route & Assessed> {
  const { tools } = await store.reviews.read(route.server, { only: route.name });
  return { ...route, findings: tools[0]?.findings ?? [] };
}

async function withSuspects({ store }: WorkspaceContext, routes: Route[]): Promise<Candidate[]> {
  const suspects = new Set(await store.tools.suspects());
  return routes.map((route) =>
    suspects.has(route.name) || !route.category
      ? { ...route, category: route.category ?? "Other", suspect: suspects.has(route.name) }
      : (route as Candidate),
  );
}

/** The tools again, with what each does for its comment. Empty if that takes more than `room` characters. */
async function descriptionsOf(
  context: WorkspaceContext,
  tools: Candidate[],
  room: number,
): Promise<Map<Candidate, Candidate>> {
  const stored = tools.filter((tool): tool is Candidate & { hash: string } => tool.hash !== undefined);
  const described = new Map<Candidate, Candidate>();
  let left = room;
  for await (const [tool, definition] of withDefinitions(context, stored)) {
    // Without the copy, this slice would keep the whole definition in memory.
    const description = structuredClone(firstSentence(descriptionOf(definition) ?? ""));
    left -= Math.min(description.length, MAX_COMMENT_LENGTH);
    if (left < 0) return new Map();
    described.set(tool, { ...tool, description });
  }
  return described;
}
