import { startGateway } from "./gateway.ts";
import { startWrapped } from "./wrapped-gateway.ts";

const MONTH_MS = 30 * 86_400_000;
const OBJECT_GIGABYTES = 0.128;

/** What the paid plan includes in a month, and the dollars for a million more. */
const PRICES = {
  requests: [10e6, 0.3],
  kvReads: [10e6, 0.5],
  kvWrites: [1e6, 5],
  objectRequests: [1e6, 0.15],
  gigabyteSeconds: [400_000, 12.5],
  rowsRead: [25e9, 0.001],
  rowsWritten: [50e6, 1],
};

const MEMORY_CAP = "--max-old-space-size=128";

/** A gateway under the limits of Cloudflare itself. See docs/strict-mode.md. */
export function startStrict({ env = {}, state } = {}) {
  // In place, since a test may change its `env` before it launches the gateway again.
  env.MINIFLARE_WORKERD_V8_FLAGS ??= MEMORY_CAP;
  return startWrapped("test/support/strict/worker.ts", {}, { state, env });
}

/** The gateway of an end-to-end test, which `npm run test:strict` makes a strict one. */
export const startForTest = (options) => (process.env.WICKET_TEST_STRICT ? startStrict : startGateway)(options);

async function control({ url }, name, given = null) {
  return (await fetch(`${url}/strict/${name}`, { method: "POST", body: JSON.stringify(given) })).json();
}

/**
 * From now on, operations on KV and objects fail with these `odds`, and all to the bindings in `overloaded` do.
 * Returns how many have failed so far, by binding.
 */
export const setFaults = (gateway, faults = {}) => control(gateway, "faults", faults);

/** Restarts the objects of these bindings, or all, as a deploy does. */
export const restartObjects = (gateway, bindings) => control(gateway, "restart", bindings);

/** Calls a method of an object, to give it more state than a test could make through the API. */
export const callObject = (gateway, ...call) => control(gateway, "call", call);

/**
 * What the whole gateway used while `work` ran:
 * `{ ms, requests, kv: { reads, writes }, objects: { Agent: { requests, rowsRead, rowsWritten, awakeMs }, … } }`.
 */
export async function metered(gateway, work) {
  const before = await control(gateway, "meter");
  await work();
  return difference(await control(gateway, "meter"), before);
}

function difference(after, before) {
  if (typeof after === "number") return after - (before ?? 0);
  return Object.fromEntries(Object.entries(after).map(([name, value]) => [name, difference(value, before?.[name])]));
}

function billed({ requests, kv, objects }) {
  const sum = (field) => Object.values(objects).reduce((total, each) => total + each[field], 0);
  return {
    requests,
    kvReads: kv.reads,
    kvWrites: kv.writes,
    objectRequests: sum("requests"),
    gigabyteSeconds: (sum("awakeMs") / 1000) * OBJECT_GIGABYTES,
    rowsRead: sum("rowsRead"),
    rowsWritten: sum("rowsWritten"),
  };
}

/** In dollars, once the plan's allowances are spent. */
export const priceOf = (use) =>
  Object.entries(billed(use)).reduce((dollars, [name, count]) => dollars + (count * PRICES[name][1]) / 1e6, 0);

/** What a month of such use comes to, and its price beyond the plan. */
export function monthOf(use) {
  const month = { dollars: 0 };
  for (const [name, count] of Object.entries(billed(use))) {
    const [included, price] = PRICES[name];
    month[name] = Math.round((count * MONTH_MS) / use.ms);
    month.dollars += (Math.max(month[name] - included, 0) * price) / 1e6;
  }
  return month;
}
