// The registries that fill the catalog. A sync runs in the Catalog object, so each of these answers at once.
import { catalogOf } from "../state/catalog/catalog.ts";
import { ENTRY_STATES } from "../state/catalog/sync/entries.ts";
import { refusalOf } from "../state/catalog/sync/limits.ts";
import type { RegistryStatus } from "../state/catalog/sync/registries.ts";
import { reasonText } from "../state/catalog/sync/source.ts";
import { guardOf } from "../state/guard.ts";
import { unwrap } from "../state/rejection.ts";
import { paged, pageInput } from "./catalog-reading.ts";
import { flag, inputOf, invalid, iso, nothing, oneOf, url, wholeNumber } from "./inputs.ts";
import { gatewayOperation } from "./operation.ts";

export type RegistryJson = ReturnType<typeof registryJson>;

/** People paste a registry's URL with or without the API's own path. */
const registry = url
  .min(1, "Give a registry's URL, or the name of one that was synced before.")
  .transform((given, context) => {
    const parsed = given.includes("://") ? URL.parse(given) : null;
    if (!parsed) return given;
    if (parsed.username || parsed.password || parsed.search || parsed.hash)
      context.addIssue("A registry's URL has no user name, password, query or fragment.");
    return `${parsed.protocol}//${parsed.host}${parsed.pathname.replace(/(?:\/v0(?:\.1)?(?:\/servers)?)?\/?$/, "")}`;
  })
  .describe("Its URL, or its name.");

export const listRegistries = gatewayOperation({
  summary: "Lists the registries that fill the catalogue, each with its schedule and its latest sync.",
  role: "owner",
  input: nothing,
  run: async ({ env }) => ({ registries: (await catalogOf(env).listRegistries()).map(registryJson) }),
});

export const startSync = gatewayOperation({
  summary: "Starts to sync the catalogue with an MCP registry, or goes on with an unfinished sync. Adds a new URL.",
  role: "owner",
  audit: "catalog.sync",
  input: inputOf({
    registry,
    full: flag.default(false).describe("Read every entry and list every server, changed or not."),
    restore: flag.default(false).describe("Bring back the servers that the owner removed."),
  }),
  async run({ env, act, origin }, { registry: given, ...options }) {
    const catalog = catalogOf(env);
    const isKnown = (await catalog.listRegistries()).some(({ name }) => name === given);
    const refusal = isKnown ? undefined : refusalOf(given, guardOf(env, origin));
    if (refusal) throw invalid("registry", given.includes("://") ? refusal : `No registry has this name. ${refusal}`);
    return registryJson(await unwrap(catalog.startSync(act, given, { ...options, origin })));
  },
});

export const stopSync = gatewayOperation({
  summary: "Stops a sync. The next one goes on from there.",
  role: "owner",
  audit: "catalog.stop_sync",
  input: inputOf({ registry }),
  run: async ({ env, act }, input) => registryJson(await unwrap(catalogOf(env).stopSync(act, input.registry))),
});

export const scheduleSync = gatewayOperation({
  summary: "Turns a registry's schedule on or off.",
  role: "owner",
  audit: "catalog.schedule",
  input: inputOf({ registry, every_hours: wholeNumber(1, 720).nullable().describe("Null turns it off.") }),
  run: async ({ env, act }, input) =>
    registryJson(await unwrap(catalogOf(env).scheduleSync(act, input.registry, input.every_hours))),
});

export const removeRegistry = gatewayOperation({
  summary: "Starts to take a registry and all its servers out of the catalogue. It is listed until they are gone.",
  role: "owner",
  audit: "catalog.remove_registry",
  input: inputOf({ registry }),
  run: async ({ env, act }, input) => registryJson(await unwrap(catalogOf(env).removeRegistry(act, input.registry))),
});

export const listEntries = gatewayOperation({
  summary: "Lists a registry's entries, with the reason for each server whose tools are not listed.",
  role: "owner",
  input: pageInput.extend({ registry, state: oneOf(ENTRY_STATES).optional() }),
  async run({ env }, { state, offset, limit, ...input }) {
    const page = await unwrap(catalogOf(env).listEntries(input.registry, state, offset, limit));
    const entries = page.entries.map(({ slug, reason, seen_at, listed_at, ...entry }) => ({
      ...entry,
      path: slug && `/tools/${slug}`,
      reason: reason && { code: reason.code, message: reasonText(reason) },
      seen_at: iso(seen_at),
      listed_at: iso(listed_at),
    }));
    return { entries, ...paged({ offset, limit }, page.total) };
  },
});

function registryJson({ name, url, every_hours, entries, next_at, run }: RegistryStatus) {
  const { status, phase, full, counts, skipped, error } = run;
  return {
    name,
    url,
    every_hours,
    next_sync_at: iso(run.finished_at === null ? null : (next_at ?? null)),
    entries,
    sync: {
      ...{ status, phase, full, counts, skipped, error },
      started_at: iso(run.started_at),
      finished_at: iso(run.finished_at),
    },
  };
}
