// Changing a policy without writing it. The rest of its text stays as it is, comments too.

import * as z from "zod";
import type { Json, JsonObject } from "../json/value.ts";
import { addPredicate, type PolicyEdit, setEntries, withNotes } from "../policy/edit/entries.ts";
import { type Editable, rewrite } from "../policy/edit/rewrite.ts";
import { asksPerson, otherApprovalNotes, otherLimitNotes, setApproval, setRateLimit } from "../policy/edit/settings.ts";
import { TREATMENTS, type Treatment } from "../policy/edit/treatment.ts";
import * as fields from "../policy/read/fields.ts";
import { summarize, type ValidPolicy } from "../policy/read/read.ts";
import { found, Rejection } from "../state/rejection.ts";
import { clip, quote, visible } from "../text/strings.ts";
import { accessOperation, ITS_POLICY } from "./access-operation.ts";
import { flag, groups, inputOf, oneOf, text, wholeNumber } from "./inputs.ts";
import type { WorkspaceContext } from "./operation.ts";
import { matchingRoutes, type RatedRoute, ratedRoutes, toolFilters } from "./permissions.ts";
import { checkRevision, ifMatch, type Saved, savePolicy } from "./policies.ts";
import {
  editable,
  foundPolicy,
  policyName,
  readRemembered,
  requireValid,
  storedFile,
  textOf,
} from "./policy-context.ts";

export const PREDICATE_KINDS = ["require", "deny_if", "approve_if"] as const;

export interface Edited extends Saved {
  /** Explains each part of the request that could not be applied. */
  notes: string[];
}

interface EditContext {
  current: Editable;
  /** A function, so that an edit in two steps need not hold three policies. */
  read(): Promise<ValidPolicy | undefined>;
  routes: RatedRoute[];
  routeOf(name: string): RatedRoute;
}

const target = { policy: policyName, if_match: ifMatch };
const condition = { ...target, tool: text, kind: oneOf(PREDICATE_KINDS) };

const conditionList = z.array(z.unknown().meta({ type: "object" }), "Expected a list of {path, op, value}.").optional();

/** A blank search is refused, because it is probably an unset variable. To select every tool, send `{}`. */
const selection = inputOf(toolFilters).refine(
  ({ search, ...others }) => search?.trim() !== "" || Object.values(others).some((filter) => filter !== undefined),
  {
    path: ["search"],
    error: "A search needs a word. To change every tool, leave it out.",
  },
);

const rateLimit = inputOf({
  max: wholeNumber(1),
  window: fields.window.describe("Seconds that slide, or minute, hour, day or month in UTC."),
  scope: oneOf(["session", "agent", "workspace"]).optional().describe("Default: as it is, or session."),
});

const approval = inputOf({
  groups: groups
    .exactOptional()
    .describe("Only members of one of these may approve. An empty list lets every approver."),
  self: flag.exactOptional().describe("Whether the agent's own member may approve."),
  count: wholeNumber(1).exactOptional().describe("How many different people must approve."),
});

export const treatTools = accessOperation({
  summary:
    "Allows, limits, denies or hides tools, or has a person approve their calls. Of two changes to a tool the later counts.",
  role: "editor",
  audit: "policy.edit",
  changes: ITS_POLICY,
  input: inputOf({
    ...target,
    changes: z
      .array(inputOf({ tools: selection, to: oneOf(TREATMENTS) }), "Expected a list of {tools, to}.")
      .min(1, "Choose at least one tool, and what to do with it.")
      .max(10, "There are at most 10 changes. One can name many tools."),
    rate_limit: rateLimit.optional().describe("For the tools that are to be limited. Default: by their category."),
    approval: approval.optional().describe("For the tools that ask a person. What is left out stays as it is."),
  }),
  run: (context, { changes, rate_limit, approval: approvers, ...subject }) =>
    edit(context, subject, async ({ current, read, routes, routeOf }) => {
      const treatments = new Map<string, Treatment>();
      const notes: string[] = [];
      for (const { tools, to } of changes) {
        tools.names?.forEach(routeOf);
        const matching = await matchingRoutes(context, routes, tools, await read());
        if (matching.length === 0) notes.push(`No tool matches ${clip(visible(JSON.stringify(tools)), 200)}.`);
        for (const { name } of matching) treatments.set(name, to);
      }
      if (rate_limit && !changes.some(({ to }) => to === "limit"))
        notes.push("The rate limit was not used, since no change is to limit.");
      const treated = await setEntries(current, Object.fromEntries(treatments), routes);
      if (!treated.valid) return treated;
      notes.push(...treated.notes);
      if (!rate_limit && !approvers) return { ...treated, notes };
      const chosen = routes.filter(({ name }) => treatments.has(name));
      const limited = chosen.filter(({ name }) => rate_limit && treatments.get(name) === "limit");
      const rewritten = await rewrite(editable(context, treated.text), (draft) => {
        if (rate_limit) for (const route of limited) setRateLimit(draft.entryOf(route), rate_limit);
        for (const route of chosen)
          if (approvers && asksPerson(draft.policy, route)) setApproval(draft.entryOf(route), approvers);
      });
      return withNotes(rewritten, (policy) => [
        ...notes,
        ...limited.flatMap((route) => otherLimitNotes(policy, route)),
        ...chosen.flatMap((route) => (approvers ? otherApprovalNotes(policy, route, approvers) : [])),
      ]);
    }),
});

export const addCondition = accessOperation({
  summary: "Adds a condition on its arguments to a tool's entry.",
  role: "editor",
  audit: "policy.edit",
  changes: ITS_POLICY,
  input: inputOf({
    ...condition,
    conditions: conditionList.describe("All of these must hold."),
    any: conditionList.describe("One of these must hold."),
    on_deny: text.optional(),
  }),
  run: (context, { tool, kind, conditions, any, on_deny, ...subject }) =>
    edit(context, subject, ({ current, routeOf }) =>
      addPredicate(current, routeOf(tool), kind, { conditions, any, on_deny } as JsonObject),
    ),
});

export const removeCondition = accessOperation({
  summary: "Removes a condition from a tool's own entry.",
  role: "editor",
  audit: "policy.edit",
  changes: ITS_POLICY,
  input: inputOf({ ...condition, index: wholeNumber(0) }),
  run: (context, { tool, kind, index, ...subject }) =>
    edit(context, subject, async ({ current, routeOf }) => {
      const rewritten = await rewrite(current, (draft) => {
        const entry = draft.policy.tools.exact.has(tool) ? draft.entryOf(routeOf(tool)) : {};
        const predicates: Json[] = Array.isArray(entry[kind]) ? entry[kind] : [];
        found(predicates.splice(index, 1)[0], "such condition");
        if (predicates.length === 0) delete entry[kind];
        if (Object.keys(entry).length === 0) draft.dropEmptyEntry(routeOf(tool));
      });
      return { ...rewritten, notes: [] };
    }),
});

export const setToolSearch = accessOperation({
  summary: "Turns tool_search on or off. With it, agents are shown find_tools and call_tool in place of all the tools.",
  role: "editor",
  audit: "policy.edit",
  changes: ITS_POLICY,
  input: inputOf({ ...target, enabled: flag }),
  run: (context, { enabled, ...subject }) =>
    edit(context, subject, async ({ current, read }) => {
      const { policy } = foundPolicy(await read(), subject.policy);
      const rewritten = await rewrite(current, ({ document }) => {
        if (policy.toolSearch !== enabled) document.tool_search = enabled;
      });
      return { ...rewritten, notes: [] };
    }),
});

async function edit(
  context: WorkspaceContext,
  { policy, if_match }: z.output<z.ZodObject<typeof target>>,
  change: (base: EditContext) => Promise<PolicyEdit>,
): Promise<Edited> {
  const [stored, { routes }] = await Promise.all([storedFile(context, policy), ratedRoutes(context)]);
  const revision = stored?.revision ?? 0;
  checkRevision(if_match, revision);

  const byName = new Map(routes.map((route) => [route.name, route]));
  const routeOf = (name: string): RatedRoute => found(byName.get(name), `tool named ${quote(name)}`);
  const read = async (): Promise<ValidPolicy | undefined> =>
    stored && requireValid(await readRemembered(context, stored.file));
  // A policy that is not valid is refused before anything else is looked at.
  await read();
  const current = stored && textOf(stored.file);
  const result = await change({ current: editable(context, current), read, routes, routeOf });
  if (!result.valid)
    throw new Rejection("invalid_policy", `The change cannot be made. ${summarize(result.errors)}`, result.errors);
  const { text: edited, notes } = result;
  if (edited === current) return { revision, changed: false, notes, warnings: [] };
  return { ...(await savePolicy(context, edited, { policy, expected: [revision] })), notes };
}
