import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { randomId } from "../../security/digest.ts";
import { Exit, Failure } from "../failure.ts";
import { bundleWorker, readWranglerConfig } from "../local/worker.ts";
import { linesOf, note, type OutputOptions, show } from "../output.ts";
import { askWrangler, runWrangler } from "./wrangler.ts";

const SECRETS = ["ADMIN_TOKEN", "SEALING_KEY"];

export interface DeployOptions extends OutputOptions {
  name?: string;
  config?: string;
  domain?: string;
  dryRun?: boolean;
}

interface Deployed {
  name: string;
  url: string | undefined;
  /** The secrets that this run made, and the file that has them. */
  created: string[];
  secrets_file: string | undefined;
  dry_run: boolean;
}

/** Deploys the Worker. A secret that Cloudflare already has is never replaced. */
export async function deploy(root: string, options: DeployOptions): Promise<void> {
  const { dryRun = false, domain } = options;
  const configPath = resolve(options.config ?? join(root, "wrangler.toml"));
  const name = options.name ?? (await readWranglerConfig(configPath)).name;
  const target = ["--config", configPath, "--name", name];

  if (!dryRun) await checkLogin();
  const created = dryRun ? [] : await missingSecrets(target);
  const secretsFile = created.length > 0 ? await saveNewSecrets(name, created) : undefined;
  const url = await upload(root, [
    ...target,
    ...(secretsFile ? ["--secrets-file", secretsFile] : []),
    ...(domain ? ["--domain", domain] : []),
    // Variables that were set in Cloudflare's dashboard would otherwise be deleted.
    ...(dryRun ? ["--dry-run"] : ["--keep-vars"]),
  ]).catch((error: unknown) => {
    if (secretsFile) note(`If the secrets were uploaded before this failure, ${secretsFile} has them.`);
    throw error;
  });
  show(
    options,
    { name, url: domain ? `https://${domain}` : url, created, secrets_file: secretsFile, dry_run: dryRun },
    nextSteps,
  );
}

async function checkLogin(): Promise<void> {
  const { ok, stderr } = await askWrangler(["whoami", "--json"]);
  if (ok) return;
  note(linesOf(stderr));
  throw new Failure(
    "You are not logged in to Cloudflare, or it cannot be reached. Run `npx wrangler login`, or set CLOUDFLARE_API_TOKEN.",
    Exit.unreachable,
  );
}

/** Only a clear answer counts: taking a failure for "none" would replace the key that everything is sealed with. */
async function missingSecrets(target: string[]): Promise<string[]> {
  const { ok, stdout, stderr } = await askWrangler(["secret", "list", "--format", "json", ...target]);
  if (!ok && /Worker "[^"]+" not found/.test(stderr)) return SECRETS;
  const listed = ok ? /^\[[\s\S]*\]$/m.exec(stdout)?.[0] : undefined;
  if (listed === undefined) {
    note(linesOf(stderr));
    throw new Failure("Could not tell which secrets the Worker has, so nothing was deployed.", Exit.unreachable);
  }
  const present = (JSON.parse(listed) as { name: string }[]).map(({ name }) => name);
  return SECRETS.filter((secret) => !present.includes(secret));
}

/** Written before they are uploaded and never overwritten, since Cloudflare does not show a secret again. */
async function saveNewSecrets(worker: string, names: string[]): Promise<string> {
  const path = resolve(".wicket", `${worker}-secrets-${new Date().toISOString().replace(/\D/g, "")}.json`);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const secrets = Object.fromEntries(names.map((name) => [name, randomId(32)]));
  await writeFile(path, `${JSON.stringify(secrets, null, 2)}\n`, { mode: 0o600, flag: "wx", flush: true });
  return path;
}

/** Returns the Worker's URL, if it has one. */
async function upload(root: string, args: string[]): Promise<string | undefined> {
  const folder = await mkdtemp(join(tmpdir(), "wicket-deploy-"));
  const [script, report] = [join(folder, "worker.js"), join(folder, "report.ndjson")];
  try {
    await writeFile(script, await bundleWorker(join(root, "src", "index.ts"), { minify: true }));
    const isDone = await runWrangler(["deploy", script, "--no-bundle", "--no-minify", ...args], {
      WRANGLER_OUTPUT_FILE_PATH: report,
    });
    if (!isDone) throw new Failure("wrangler could not deploy the Worker. Its message is above.");
    const entries: { targets?: string[] }[] = linesOf(await readFile(report, "utf8")).map((line) => JSON.parse(line));
    return entries.flatMap(({ targets = [] }) => targets).find((target) => target.startsWith("https://"));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function nextSteps({
  name,
  url = "https://<the Worker's address>",
  created,
  secrets_file,
  dry_run,
}: Deployed): string[] {
  if (dry_run) return [`The Worker ${name} builds, and its configuration is valid. Nothing was sent to Cloudflare.`];
  const secrets = secrets_file
    ? [
        `Made ${created.join(" and ")}. The only readable copy is in ${secrets_file}`,
        "Move it to a password manager: SEALING_KEY cannot be rotated without it.",
      ]
    : ["Its secrets stay as they were."];
  return [
    `Deployed ${name} to ${url}`,
    ...secrets,
    "",
    `Next: open ${url} and sign in with ADMIN_TOKEN, or:`,
    `  export WICKET_URL=${url} WICKET_TOKEN=<ADMIN_TOKEN>`,
    "  wicket workspace create team",
  ];
}
