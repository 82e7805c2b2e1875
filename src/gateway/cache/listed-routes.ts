import { LRUCache } from "lru-cache";
import type { Route } from "../../state/workspace/tools.ts";
import type { Config } from "../config.ts";

const POLICIES_PER_WORKSPACE = 4;

/** Kept for as long as the routes live, so that neither a page nor an open stream filters them all again. */
const lists = new WeakMap<Map<string, Route>, LRUCache<string, Route[]>>();

/** The tools that an agent sees. */
export function listedRoutes({ workspace: { routes }, policy, baseline, rules }: Config): Route[] {
  if (!rules) return [];
  const byPolicy = lists.get(routes) ?? new LRUCache<string, Route[]>({ max: POLICIES_PER_WORKSPACE });
  const key = `${policy.revision} ${baseline.revision} ${policy.label}`;
  const listed = byPolicy.get(key) ?? [...routes.values()].filter((route) => rules.isListed(route));
  lists.set(routes, byPolicy.set(key, listed));
  return listed;
}
