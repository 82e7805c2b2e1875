// `npm run bench -- [NAME…]`. Compare figures only within one run: docs/performance.md says why.

import { startGateway } from "../support/gateway.ts";
import { importBundled } from "../support/import-bundled.ts";
import { benchCalls, benchGuard, benchScale } from "./calls.ts";
import { benchCatalog } from "./catalog.ts";
import { benchCredentials } from "./credentials.ts";
import { benchDistance } from "./distance.ts";
import { benchLearning } from "./learning.ts";
import { benchLog } from "./log.ts";
import { benchPaging, benchSearch } from "./many-tools.ts";
import { benchPeople } from "./people.ts";
import { benchTunnel } from "./tunnel.ts";

const withGateway = (bench) => async () => {
  const gateway = await startGateway();
  await bench(gateway).finally(gateway.stop);
};
const bundled = (name) => importBundled(new URL(name, import.meta.url));

const BENCHMARKS = {
  calls: withGateway(benchCalls),
  guard: withGateway(benchGuard),
  distance: benchDistance,
  tunnel: withGateway(benchTunnel),
  decision: async () => (await bundled("decision.ts")).benchDecision(),
  conditions: async () => (await bundled("conditions.ts")).benchConditions(),
  risk: async () => (await bundled("risk.ts")).benchRisk(),
  catalog: withGateway(benchCatalog),
  log: benchLog,
  credentials: withGateway(benchCredentials),
  paging: withGateway(benchPaging),
  search: withGateway(benchSearch),
  learning: benchLearning,
  scale: benchScale,
  people: benchPeople,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
if (!chosen.every((name) => Object.hasOwn(BENCHMARKS, name))) {
  console.error(`The benchmarks are: ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}
// Exiting ends every process that was started.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));
for (const name of chosen) {
  console.log();
  await BENCHMARKS[name]();
}
process.exit();
