import { execFile } from "node:child_process";
import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { parse } from "yaml";

const SUITE = import.meta.resolve("@modelcontextprotocol/conformance/package.json");
const SCENARIO_TIMEOUT_MS = 15_000;
const RUN_TIMEOUT_MS = 180_000;

/** The server scenarios of a revision, as the suite lists them. Those of extensions (tasks) are left out. */
export async function scenariosOf(revision) {
  const requirements = parse(await readFile(new URL(`requirements/${revision}.yaml`, SUITE), "utf8"));
  const unscored = requirements.not_scored.filter(({ leg, reason }) => leg === "server" && reason !== "extension");
  return { scored: requirements.server, unscored: unscored.map(({ scenario }) => scenario) };
}

/** Runs a revision's scenarios against `url`, or just one. Returns the checks of each that finished, by its name. */
export async function runSuite({ url, revision, scenario, signal }) {
  const directory = await mkdtemp(join(tmpdir(), "wicket-conformance-"));
  const selection = scenario ? ["--scenario", scenario, "--spec-version", revision] : ["--requirements", revision];
  const options = ["--url", url, "--output-dir", directory, "--timeout", String(SCENARIO_TIMEOUT_MS), ...selection];
  const program = fileURLToPath(new URL("dist/index.js", SUITE));
  try {
    await promisify(execFile)(process.execPath, [program, "server", ...options], {
      cwd: directory,
      timeout: RUN_TIMEOUT_MS,
      maxBuffer: Number.POSITIVE_INFINITY,
      signal,
    }).catch(explainExit);
    signal.throwIfAborted();
    return await readChecks(directory);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

/** The exit code decides nothing: failures are read from the results, and a scenario without results has failed. */
function explainExit({ killed, stderr }) {
  if (killed) console.error(`The suite was stopped after ${RUN_TIMEOUT_MS / 1000} s.`);
  if (stderr) console.error(stderr);
}

async function readChecks(directory) {
  const checks = new Map();
  for (const path of await readdir(directory, { recursive: true })) {
    const scenario = /^server-(.+)-\d{4}-\d\d-\d\dT.*checks\.json$/.exec(path)?.[1];
    if (scenario) checks.set(scenario, JSON.parse(await readFile(join(directory, path), "utf8")));
  }
  return checks;
}
