import { LRUCache } from "lru-cache";
import type { Route } from "../../state/workspace/tools.ts";
import { type Config, isListed } from "../config.ts";

const POLICIES_PER_WORKSPACE = 4;

/** Kept for as long as the routes live, so that neither a page nor an open stream filters them all again. */
const lists = new WeakMap<Map<string, Route>, LRUCache<string, Route[]>>();

/** The tools that an agent sees. */
export function listedRoutes(config: Config): Route[] {
  const {
    workspace: { routes },
    policy,
    baseline,
    rules,
    view,
  } = config;
  if (!rules) return [];
  const byPolicy = lists.get(routes) ?? new LRUCache<string, Route[]>({ max: POLICIES_PER_WORKSPACE });
  const key = JSON.stringify([policy.label, policy.revision, baseline.revision, view]);
  const listed = byPolicy.get(key) ?? [...routes.values()].filter((route) => isListed(config, route));
  lists.set(routes, byPolicy.set(key, listed));
  return listed;
}
