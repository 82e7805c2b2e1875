import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { randomId } from "../../security/digest.ts";
import { Exit, Failure } from "../failure.ts";
import { readWranglerConfig, writeWorker } from "../local/worker.ts";
import { linesOf, note, type OutputOptions, show } from "../output.ts";
import { askWrangler, runWrangler } from "./wrangler.ts";

const SECRETS = ["ADMIN_TOKEN", "SEALING_KEY"];
const CONFIG = "wrangler.json";

export interface DeployOptions extends OutputOptions {
  name?: string;
  config?: string;
  domain?: string;
  dryRun?: boolean;
}

type Deployed = Awaited<ReturnType<typeof deployFrom>>;

/** Deploys the Worker. A secret that Cloudflare already has is never replaced. */
export async function deploy(root: string, options: DeployOptions): Promise<void> {
  // The build goes to its own folder, since wrangler writes beside its config and ours may be read-only.
  const folder = await mkdtemp(join(tmpdir(), "wicket-deploy-"));
  try {
    const config = await readWranglerConfig(resolve(options.config ?? join(root, "wrangler.toml")));
    const name = options.name ?? config.name;
    const main = await writeWorker(root, join(folder, "worker"));
    await writeFile(join(folder, CONFIG), JSON.stringify({ ...config, name, main, build: undefined }));
    show(options, await deployFrom(folder, name, options), nextSteps);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function deployFrom(folder: string, name: string, { dryRun = false, domain }: DeployOptions) {
  const target = ["--config", join(folder, CONFIG)];
  if (!dryRun) await checkLogin();
  const created = dryRun ? [] : await missingSecrets(target);
  const secretsFile = created.length > 0 ? await saveNewSecrets(name, created) : undefined;

  const args = [
    ...(secretsFile ? ["--secrets-file", secretsFile] : []),
    ...(domain ? ["--domain", domain] : []),
    // Variables that were set in Cloudflare's dashboard would otherwise be deleted.
    dryRun ? "--dry-run" : "--keep-vars",
  ];
  const report = join(folder, "report.ndjson");
  if (!(await runWrangler(["deploy", ...target, ...args], { WRANGLER_OUTPUT_FILE_PATH: report }))) {
    const kept = secretsFile ? ` If the new secrets were uploaded before that, ${secretsFile} has them.` : "";
    throw new Failure(`wrangler could not deploy the Worker. Its message is above.${kept}`);
  }
  return {
    name,
    url: domain ? `https://${domain}` : await urlIn(report),
    created,
    secrets_file: secretsFile,
    dry_run: dryRun,
  };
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

/** An unclear answer is an error: to mistake it for "no secrets" would replace the encryption key. */
async function missingSecrets(target: string[]): Promise<string[]> {
  const { ok, stdout, stderr } = await askWrangler(["secret", "list", "--format", "json", ...target]);
  if (!ok && /Worker "[^"]+" not found/.test(stderr)) return SECRETS;
  const listed = ok ? /^\[[\s\S]*\]$/m.exec(stdout)?.[0] : undefined;
  if (listed === undefined) {
    note(linesOf(stderr));
    throw new Failure("Could not tell which secrets the Worker has, so nothing was deployed.", Exit.unreachable);
  }
  const existing = (JSON.parse(listed) as { name: string }[]).map(({ name }) => name);
  return SECRETS.filter((secret) => !existing.includes(secret));
}

/** Secrets are saved before the upload and never overwritten, because Cloudflare does not show them again. */
async function saveNewSecrets(worker: string, names: string[]): Promise<string> {
  const path = resolve(".wicket", `${worker}-secrets-${new Date().toISOString().replace(/\D/g, "")}.json`);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const secrets = Object.fromEntries(names.map((name) => [name, randomId(32)]));
  await writeFile(path, `${JSON.stringify(secrets, null, 2)}\n`, { mode: 0o600, flag: "wx", flush: true });
  return path;
}

async function urlIn(report: string): Promise<string | undefined> {
  const entries: { targets?: string[] }[] = linesOf(await readFile(report, "utf8")).map((line) => JSON.parse(line));
  return entries.flatMap(({ targets = [] }) => targets).find((target) => target.startsWith("https://"));
}

function nextSteps(deployed: Deployed): string[] {
  const { name, url = "https://<the Worker's address>", created, secrets_file, dry_run } = deployed;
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
    `To use it, open ${url} and sign in with ADMIN_TOKEN. First, check that it works:`,
    `  export WICKET_URL=${url} WICKET_TOKEN=<ADMIN_TOKEN>`,
    "  wicket doctor",
  ];
}
