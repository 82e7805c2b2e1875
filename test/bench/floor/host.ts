// Hosts the floor as `npm start` hosts Wicket, and prints its URL.
import { importBundled } from "../../support/import-bundled.ts";

const { hostWorker } = await importBundled(new URL("../../../src/cli/local/host.ts", import.meta.url));
const { SERVER_URL, STATE } = process.env;
console.log((await hostWorker({ root: import.meta.dirname, port: 0, stateDir: STATE, variables: { SERVER_URL } })).url);
