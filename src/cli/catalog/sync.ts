import { pause } from "../../async/timing.ts";
import type { RegistryJson } from "../../control/catalog-registries.ts";
import { holdingsOf, progressOf } from "../../state/catalog/sync/progress.ts";
import { formatNumber, plural } from "../../text/strings.ts";
import type { GatewayApi } from "../api-client.ts";
import { type ConfirmOptions, confirm } from "../confirm.ts";
import { type GlobalOptions, openGateway } from "../connection.ts";
import { Exit, Failure, Misuse } from "../failure.ts";
import { indented, note, refuseIf, show, table, timeOf } from "../output.ts";

const POLL_MS = 500;
const NOTE_EVERY_MS = 5000;
const NO_REGISTRY = "No registry fills the catalogue yet. Run: wicket catalog sync URL";

interface SyncOptions extends GlobalOptions {
  full?: boolean;
  restore?: boolean;
  wait: boolean;
}

interface EntryOptions extends GlobalOptions {
  state?: string;
  limit: number;
  offset?: number;
}

/** The sync runs in the gateway, and goes on if this command ends. */
export async function sync(given: string | undefined, options: SyncOptions): Promise<void> {
  const api = openGateway(options);
  const { full, restore } = options;
  const known = (await registriesOf(api)).filter((each) => each.sync.status !== "removing");
  const wanted = given === undefined ? known.map(({ name }) => name) : [given];
  if (wanted.length === 0) throw new Misuse(NO_REGISTRY);
  const started: RegistryJson[] = [];
  for (const registry of wanted) started.push(await api.call("POST /catalog/sync", { registry, full, restore }));
  if (!options.wait) {
    const lines = started.map(({ name }) => `${name}: the sync is running in the gateway.`);
    return show(options, { registries: started }, () => [
      ...lines,
      "To see how far it is: wicket catalog registry list",
    ]);
  }

  const registries = await follow(api, started);
  show(options, { registries }, () => [
    ...registries.flatMap(outcomeLines),
    `Anyone can read the catalogue at ${api.url}/tools`,
  ]);
  refuseIf(registries.length < started.length || registries.some((each) => each.sync.status !== "done"));
}

export async function list(options: GlobalOptions): Promise<void> {
  show(options, { registries: await registriesOf(openGateway(options)) }, ({ registries }) =>
    table(registries, NO_REGISTRY, {
      NAME: ({ name }) => name,
      LISTED: ({ entries }) => entries.listed,
      "NOT LISTED": ({ entries }) => entries.not_listed,
      SCHEDULE: ({ every_hours }) => (every_hours === null ? "off" : `every ${every_hours} h`),
      ENDED: (each) => timeOf(each.sync.finished_at),
      "LATEST SYNC": progressOf,
    }),
  );
}

export async function entries(registry: string, options: EntryOptions): Promise<void> {
  const { state, limit, offset } = options;
  const page = await openGateway(options).call("GET /catalog/registries/:registry/entries", {
    registry,
    state,
    limit,
    offset,
  });
  show(options, page, () =>
    table(page.entries, "It has no such entries.", {
      NAME: ({ name }) => name,
      STATE: (entry) => entry.state,
      REASON: ({ reason }) => reason?.message,
    }),
  );
  if (page.next_offset !== null && !options.json)
    note(`There are ${formatNumber(page.total)}. For the next, add --offset ${page.next_offset}.`);
}

export async function schedule(registry: string, hours: number | "off", options: GlobalOptions): Promise<void> {
  const body = { registry, every_hours: hours === "off" ? null : hours };
  show(options, await openGateway(options).call("PATCH /catalog/registries/:registry", body), (saved) => {
    if (saved.every_hours === null) return `${saved.name} is synced only when you ask.`;
    const next = saved.next_sync_at
      ? `The next sync is due at ${timeOf(saved.next_sync_at)}.`
      : "A sync is running now.";
    return `${saved.name} is synced every ${plural(saved.every_hours, "hour")}. ${next}`;
  });
}

export async function stop(registry: string, options: GlobalOptions): Promise<void> {
  show(options, await openGateway(options).call("POST /catalog/registries/:registry/stop", { registry }), (now) =>
    now.sync.status === "stopped" ? outcomeLines(now) : `${now.name}: no sync is running.`,
  );
}

export async function remove(registry: string, options: GlobalOptions & ConfirmOptions): Promise<void> {
  const api = openGateway(options);
  const { total } = await api.call("GET /catalog/registries/:registry/entries", { registry, limit: 1 });
  await confirm(options, `Remove ${registry} from the catalogue, with its ${plural(total, "server")}?`);
  const removing = await api.call("DELETE /catalog/registries/:registry", { registry });
  await follow(api, [removing]);
  show(options, { deleted: removing.name }, () => `Removed ${removing.name} and its servers from the catalogue.`);
}

async function registriesOf(api: GatewayApi): Promise<RegistryJson[]> {
  return (await api.call("GET /catalog/registries")).registries;
}

/** Waits until none of them is busy. One that has been removed is left out. */
async function follow(api: GatewayApi, started: RegistryJson[]): Promise<RegistryJson[]> {
  for (let notedAt = Date.now() - NOTE_EVERY_MS + 2 * POLL_MS; ; ) {
    await pause(POLL_MS);
    const all = await registriesOf(api).catch(lostTouch);
    const followed = all.filter(({ name }) => started.some((each) => each.name === name));
    const busy = followed.filter((each) => each.sync.finished_at === null);
    if (busy.length === 0) return followed;
    if (Date.now() < notedAt + NOTE_EVERY_MS) continue;
    notedAt = Date.now();
    note(busy.map((each) => `${each.name}: ${progressOf(each)}`));
  }
}

function lostTouch(error: unknown): never {
  if (error instanceof Failure && error.exitCode === Exit.unreachable)
    note("The gateway goes on from where it was once it runs again.");
  throw error;
}

function outcomeLines(registry: RegistryJson): string[] {
  const { name, entries: counts, sync: run } = registry;
  return [
    `${name}: ${progressOf(registry)}`,
    ...indented([
      ...run.skipped,
      holdingsOf(registry),
      ...(counts.not_listed > 0 ? [`For the reasons: wicket catalog registry entries ${name} --state not_listed`] : []),
      ...(run.status === "done" ? [] : [`To go on: wicket catalog sync ${name}`]),
      ...(run.status === "failed" ? [`To give it up: wicket catalog registry remove ${name}`] : []),
    ]),
  ];
}
