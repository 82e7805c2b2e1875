// What a policy does with each tool, read from the routes alone, so that it stays quick with thousands.

import * as z from "zod";
import { tokensOf } from "../mcp/tool-search.ts";
import { BASELINE } from "../policy/baseline.ts";
import { CATEGORIES, type Category } from "../policy/category.ts";
import { approvalOf, rateLimitOf } from "../policy/edit/settings.ts";
import { TREATMENTS, type Treatment, treatmentOf } from "../policy/edit/treatment.ts";
import { planFor } from "../policy/plan.ts";
import { PolicySet } from "../policy/policy-set.ts";
import type { PolicyReading, ValidPolicy } from "../policy/read/read.ts";
import { type RuleSummary, rulesFor } from "../policy/simulate/rule-summary.ts";
import { severityOf, severityRank } from "../risk/tool.ts";
import type { Route } from "../state/workspace/tools.ts";
import { oneLine } from "../text/strings.ts";
import { descriptionOf, withDefinitions } from "./definitions.ts";
import { inputOf, oneOf, text, wholeNumber } from "./inputs.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";
import { limit } from "./paging.ts";
import { policyName, storedPolicy } from "./policy-context.ts";
import { snapshotOf } from "./snapshot.ts";

const MAX_DESCRIPTION_LENGTH = 200;

export type Permission = ReturnType<typeof permissionOf>;

interface Ruling {
  treatment: Treatment;
  held: boolean;
  rules: RuleSummary[];
}

export const toolFilters = {
  search: text
    .max(200, "A search has at most 200 characters.")
    .optional()
    .describe("Words that are all in the name or the description."),
  names: z
    .union([text.transform((name) => [name]), z.array(text)], "Expected a tool's name, or a list of them.")
    .optional(),
  server: text.optional(),
  category: oneOf(CATEGORIES).optional(),
  treatment: oneOf([...TREATMENTS, "held"]).optional(),
};

export type ToolFilter = z.output<z.ZodObject<typeof toolFilters>>;

export type RatedRoute = Route & { category: Category };

export const listPermissions = workspaceOperation({
  summary: "Lists the workspace's tools, the riskiest first, with what a policy does with each.",
  role: "viewer",
  input: inputOf({ policy: policyName, ...toolFilters, limit, offset: wholeNumber(0).default(0) }),
  async run(context, { policy, limit: size, offset, ...filter }) {
    const [stored, baseline, { routes, servers }] = await Promise.all([
      storedPolicy(context, policy),
      policy === BASELINE ? undefined : storedPolicy(context, BASELINE),
      ratedRoutes(context),
    ]);
    const reading = stored?.reading.valid ? stored.reading : undefined;
    const matching = await matchingRoutes(context, routes, filter, reading);
    const page = matching.sort(byRisk).slice(offset, offset + size);
    const tools: Permission[] = [];
    for await (const [route, definition] of withDefinitions(context, page))
      tools.push(permissionOf(route, openingOf(definition), reading, baseline?.reading));
    return {
      revision: stored?.revision ?? 0,
      state: stored ? (reading?.policy.mode ?? ("invalid" as const)) : ("missing" as const),
      servers,
      /** These counts cover all the workspace's tools, whatever the filters are. */
      categories: CATEGORIES.map((category) => ({
        category,
        count: routes.filter((route) => route.category === category).length,
      })),
      tool_search: toolSearchOf(routes, reading, baseline?.reading),
      total: matching.length,
      tools,
    };
  },
});

/** What the tools that agents are shown take of a model's context, with `tool_search` and without. */
function toolSearchOf(routes: Route[], reading: ValidPolicy | undefined, baseline: PolicyReading | undefined) {
  const shared = baseline?.valid ? baseline.policy : undefined;
  const rules = reading && new PolicySet(reading.policy, shared);
  const sizes = routes.filter((route) => rules?.isListed(route)).map(({ size }) => size);
  return {
    enabled: reading?.policy.toolSearch ?? false,
    by_baseline: shared?.toolSearch ?? false,
    tools: sizes.length,
    tokens: tokensOf(sizes),
  };
}

export async function ratedRoutes(context: WorkspaceContext): Promise<{ routes: RatedRoute[]; servers: string[] }> {
  const { routes, servers } = await snapshotOf(context);
  return {
    routes: routes.map((route) => Object.assign(route, { category: route.category ?? "Other" })),
    servers: servers.map(({ name }) => name),
  };
}

export async function matchingRoutes(
  { store }: WorkspaceContext,
  routes: RatedRoute[],
  { search, names, server, category, treatment }: ToolFilter,
  reading: ValidPolicy | undefined,
): Promise<RatedRoute[]> {
  const words = search?.toLowerCase().match(/\S+/g);
  const [named, hits] = [names && new Set(names), words && new Set(await store.tools.search(words))];
  const isTreated = (route: Route): boolean => {
    const verdict = verdictOn(route, reading);
    return treatment === "held" ? verdict.held : verdict.treatment === treatment;
  };
  return routes.filter(
    (route) =>
      (named?.has(route.name) ?? true) &&
      (hits?.has(route.name) ?? true) &&
      route.server === (server ?? route.server) &&
      route.category === (category ?? route.category) &&
      (treatment === undefined || isTreated(route)),
  );
}

/** Without a valid policy every call is refused. */
function verdictOn(route: Route, reading: ValidPolicy | undefined): { treatment: Treatment; held: boolean } {
  if (!reading) return { treatment: "deny", held: false };
  return { treatment: treatmentOf(reading.policy, route), held: planFor(reading.policy, route).held };
}

/** Higher for a riskier category. */
export function riskOf({ category }: { category: Category }): number {
  return severityRank(severityOf(category));
}

function byRisk(one: RatedRoute, other: RatedRoute): number {
  return riskOf(other) - riskOf(one) || (one.name < other.name ? -1 : 1);
}

/** The first paragraph of the tool's description, shortened if it is long. */
function openingOf(definition: string): string {
  const start = (descriptionOf(definition) ?? "").slice(0, 2000).trim();
  const [paragraph = ""] = start.split(/\r?\n\r?\n/, 1);
  return oneLine(paragraph, MAX_DESCRIPTION_LENGTH);
}

function permissionOf(
  route: RatedRoute,
  description: string,
  reading: ValidPolicy | undefined,
  baseline: PolicyReading | undefined,
) {
  const { name, server, category } = route;
  const rulingOf = (valid: ValidPolicy | undefined): Ruling => ({
    ...verdictOn(route, valid),
    rules: valid ? rulesFor(valid, route) : [],
  });
  return {
    name,
    server,
    description,
    category,
    severity: severityOf(category),
    ...rulingOf(reading),
    rate_limit: reading ? rateLimitOf(reading.policy, route) : null,
    approval: reading ? approvalOf(reading.policy, route) : null,
    // What the baseline does with the tool, beside this policy. Null if there is none.
    baseline: baseline
      ? {
          ...rulingOf(baseline.valid ? baseline : undefined),
          shadow: baseline.valid && baseline.policy.mode === "shadow",
        }
      : null,
  };
}
