// The learned profile: reads the call log, and narrows a policy to what the calls needed.

import { BASELINE, policyPhrase } from "../policy/baseline.ts";
import { TOO_LARGE } from "../policy/edit/rewrite.ts";
import { InputSchema } from "../policy/schema/input-schema.ts";
import { applyLearned, type LearnedEdit } from "../risk/learn/edit.ts";
import { omissionNotes, someOf, usageNotes } from "../risk/learn/notes.ts";
import { type LearnedTool, learnTool } from "../risk/learn/rules.ts";
import { Usage } from "../risk/learn/usage.ts";
import { Rejection } from "../state/rejection.ts";
import { groupsOf } from "../state/workspace/accounts.ts";
import type { AssignedAgent } from "../state/workspace/agents.ts";
import { policyLabel } from "../state/workspace/policies.ts";
import type { Route } from "../state/workspace/tools.ts";
import { quote } from "../text/strings.ts";
import { callPages } from "./calls.ts";
import { withDefinitions } from "./definitions.ts";
import { invalid, iso } from "./inputs.ts";
import type { ReplyOf, WorkspaceContext } from "./operation.ts";
import { editable, exactText, policyToTry, type StoredPolicy, storedPolicy } from "./policy-context.ts";
import { replayPolicy } from "./policy-trials.ts";
import { snapshotOf } from "./snapshot.ts";

const MAX_CALLS = 200_000;
/** The shortest entries of more tools than this would not fit in a policy. */
const MAX_TOOLS = 15_000;
/** For the summaries of arguments, and a page of the log. */
const LEARNING_BYTES = 20 * 2 ** 20;
const NO_RESTRICTIONS = 'version: "1"\ndefault: allow\n';

export interface Selection {
  policy: string;
  agent?: string | undefined;
  since?: number | undefined;
  until?: number | undefined;
}

export interface Learned {
  /** How many calls were learned from, and when the first was made. */
  calls: number;
  since: string;
  /** Just after the last. Given as `until`, it keeps out the calls that were made since this reply. */
  until: string;
  /** The log has older calls that were not read. */
  truncated: boolean;
  /** False if the reasons are not in the text, as in JSON. */
  has_comments: boolean;
  tools: { name: string; calls: number; reasons: string[] }[];
}

export async function learn(
  context: WorkspaceContext,
  stored: StoredPolicy | undefined,
  selection: Selection,
): Promise<LearnedEdit & { learned?: Learned }> {
  const { policy: name } = selection;
  const agents = await context.store.agents.assignments();
  const chosen = agents.filter(({ id, name: its }) => id === selection.agent || its === selection.agent);
  const borrowed = stored || name === BASELINE ? undefined : await policyOfAgents(context, chosen);
  const text = exactText(stored ?? borrowed?.stored);
  const { policy, baseline } = await policyToTry(context, name, text ?? NO_RESTRICTIONS);
  await context.memory.reserve(LEARNING_BYTES);
  const usage = new Usage((await snapshotOf(context)).routes, { policy, baseline: baseline?.policy });
  const truncated = await readCalls(context, selection, usage, stored ? name : borrowed?.name);
  if (usage.calls === 0) throw nothingToLearn(selection, usage, truncated);
  if (usage.tools.size > MAX_TOOLS) throw new Rejection("invalid_policy", TOO_LARGE);

  const tools: LearnedTool[] = [];
  const used = Array.from(usage.tools.values(), (each) => ({ ...each, hash: each.tool.hash }));
  used.sort((one, other) => (one.tool.name < other.tool.name ? -1 : 1));
  for await (const [each, definition] of withDefinitions(context, used))
    tools.push(learnTool(policy, each, usage.span, InputSchema.ofDefinition(definition)));
  const edit = await applyLearned(editable(context, text ?? NO_RESTRICTIONS), policy, tools);
  if (!edit.valid) return edit;

  const since = iso(usage.span.oldest);
  const others = agents.filter((agent) => isBound(agent, name) && !chosen.includes(agent)).map((agent) => agent.name);
  const notes = [
    truncated && `The log has more calls than are read at once. Those before ${since} were not learned from.`,
    borrowed && `It starts from ${policyPhrase(borrowed.name)}, and binds the agent once you assign it.`,
    selection.agent !== undefined &&
      others.length > 0 &&
      `The policy also binds agents whose calls were not read: ${someOf(others)}. To leave them as they are, learn a named policy.`,
    ...usageNotes(usage, policy),
    ...edit.notes,
  ].filter((note) => typeof note === "string");
  const learned = {
    calls: usage.calls,
    since,
    until: iso(usage.span.newest + 1),
    truncated,
    has_comments: edit.hasComments ?? false,
    tools: tools.map(({ tool, calls, reasons }) => ({ name: tool.name, calls, reasons })),
  };
  return { ...edit, notes, learned };
}

/** Every call that the policy binds is replayed, so that the cost to other agents shows. */
export async function replayLearned(
  context: WorkspaceContext,
  { policy, agent, since }: Selection,
  draft: string,
  isNew: boolean,
): Promise<ReplyOf<typeof replayPolicy>> {
  const agents = await context.store.agents.assignments();
  const isOwn = agents.some((each) => (each.id === agent || each.name === agent) && isBound(each, policy));
  return replayPolicy.perform(context, context.workspace.name, {
    policy: policy || undefined,
    draft,
    since,
    agent: isOwn ? undefined : agent,
    against: isNew && policy !== BASELINE ? "log" : "policy",
  });
}

function isBound(agent: AssignedAgent, policy: string): boolean {
  return policy === BASELINE || (agent.policy ?? "") === policy;
}

/** A new policy for an agent takes the place of its present one, so it must keep that one's restrictions. */
async function policyOfAgents(
  context: WorkspaceContext,
  agents: AssignedAgent[],
): Promise<{ name: string; stored: StoredPolicy } | undefined> {
  const [name, other] = new Set(agents.map(({ policy }) => policy ?? ""));
  if (other !== undefined) throw invalid("agent", "Agents under different policies have this name. Give an id.");
  const stored = name === undefined ? undefined : await storedPolicy(context, name);
  return stored && name !== undefined ? { name, stored } : undefined;
}

/** `startsFrom` names the policy whose rules are kept, if any. Returns true if it stopped before the oldest call. */
async function readCalls(
  context: WorkspaceContext,
  { policy, ...filters }: Selection,
  usage: Usage<Route>,
  startsFrom: string | undefined,
): Promise<boolean> {
  const groupsById = new Map((await context.store.agents.list()).map((agent) => [agent.id, groupsOf(agent)]));
  const isForAny = policy === BASELINE || filters.agent !== undefined;
  const keptLabel = startsFrom === undefined ? undefined : policyLabel(startsFrom);
  let read = 0;
  for await (const page of callPages(context, { ...filters, outcome: ["allowed"] })) {
    for (const row of page) {
      if (++read > MAX_CALLS || usage.isExhausted) return true;
      if (row.method !== "tools/call" || !(isForAny || row.policy === policyLabel(policy))) continue;
      const isOfOtherPolicy = policy !== BASELINE && row.policy !== keptLabel;
      usage.add({ ...row, groups: groupsById.get(row.agent), isOfOtherPolicy });
    }
  }
  return false;
}

function nothingToLearn({ policy, agent, since, until }: Selection, usage: Usage, truncated: boolean): Rejection {
  const whose = agent === undefined ? `under ${policyPhrase(policy)}` : `of the agent ${quote(agent)}`;
  const when = since === undefined && until === undefined ? "" : " in that time";
  const where = truncated ? "in the part of the log that is read at once" : "in the log";
  const causes = omissionNotes(usage).join(" ") || `No forwarded tool call ${whose} is ${where}${when}.`;
  return new Rejection("conflict", `There is nothing to learn from, and the policy would deny every call. ${causes}`);
}
