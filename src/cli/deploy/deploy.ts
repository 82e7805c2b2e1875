import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { randomId } from "../../security/digest.ts";
import { Exit, Failure } from "../failure.ts";
import { readWranglerConfig, type WranglerConfig, writeWorker } from "../local/worker.ts";
import { linesOf, note, type OutputOptions, show } from "../output.ts";
import { Account } from "./account.ts";
import { checkDomainIsFree, currentAddresses, planAddresses } from "./addresses.ts";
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

/** Deploys the Worker. A secret that Cloudflare already has is never replaced, and no domain is removed. */
export async function deploy(root: string, options: DeployOptions): Promise<void> {
  // The build goes to its own folder, since wrangler writes beside its config and ours may be read-only.
  const folder = await mkdtemp(join(tmpdir(), "wicket-deploy-"));
  try {
    const released = await readWranglerConfig(join(root, "wrangler.toml"));
    const config = options.config
      ? withObjectsOf(released, await readWranglerConfig(resolve(options.config)))
      : released;
    const name = options.name ?? config.name;
    const main = await writeWorker(root, join(folder, "worker"));
    const vars = { ...config.vars, ON_CLOUDFLARE: "true" };
    show(options, await deployFrom(folder, { ...config, name, main, vars }, options), nextSteps);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** A copy of an earlier release's wrangler.toml lacks the Durable Objects that were added since. */
function withObjectsOf(released: WranglerConfig, own: WranglerConfig): WranglerConfig {
  const [bindings, migrations] = [own.durable_objects?.bindings ?? [], own.migrations ?? []];
  const created = migrations.flatMap(({ new_sqlite_classes = [] }) => new_sqlite_classes);
  const unbound = released.durable_objects.bindings.filter(({ name }) => !bindings.some((each) => each.name === name));
  const uncreated = released.migrations?.filter(({ new_sqlite_classes = [] }) =>
    new_sqlite_classes.every((name) => !created.includes(name)),
  );
  return {
    ...own,
    durable_objects: { bindings: [...bindings, ...unbound] },
    migrations: [...migrations, ...(uncreated ?? [])],
  };
}

async function deployFrom(folder: string, config: WranglerConfig, { dryRun = false, domain }: DeployOptions) {
  const { name } = config;
  const target = ["--config", join(folder, CONFIG)];
  const configure = (more: object): Promise<void> =>
    writeFile(join(folder, CONFIG), JSON.stringify({ ...config, build: undefined, ...more }));
  await configure({});
  const account = dryRun ? undefined : await Account.open(config, target);
  await configure({ account_id: account?.id });

  const secrets = account && (await existingSecrets(target));
  if (account && domain) await checkDomainIsFree(account, name, domain);
  const current = account && secrets && (await currentAddresses(account, name));
  const { workersDev, domains, routes } = planAddresses(config, current, domain);
  await configure({ account_id: account?.id, workers_dev: workersDev, route: undefined, routes });

  const created = dryRun ? [] : SECRETS.filter((secret) => !secrets?.includes(secret));
  const secretsFile = created.length > 0 ? await saveNewSecrets(name, created) : undefined;

  const args = [
    ...(secretsFile ? ["--secrets-file", secretsFile] : []),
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
    url: domains[0] ? `https://${domains[0]}` : await urlIn(report),
    domains,
    workers_dev: workersDev,
    created,
    secrets_file: secretsFile,
    dry_run: dryRun,
  };
}

/**
 * Undefined if there is no such Worker. An unclear answer is an error: to mistake it for "no secrets" would replace the
 * encryption key.
 */
async function existingSecrets(target: string[]): Promise<string[] | undefined> {
  const { ok, stdout, stderr } = await askWrangler(["secret", "list", "--format", "json", ...target]);
  if (!ok && /Worker "[^"]+" not found/.test(stderr)) return undefined;
  const listed = ok ? /^\[[\s\S]*\]$/m.exec(stdout)?.[0] : undefined;
  if (listed === undefined) {
    note(linesOf(stderr));
    throw new Failure("Could not tell which secrets the Worker has, so nothing was deployed.", Exit.unreachable);
  }
  return (JSON.parse(listed) as { name: string }[]).map(({ name }) => name);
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
  const {
    name,
    url = "https://<the Worker's address>",
    domains,
    workers_dev,
    created,
    secrets_file,
    dry_run,
  } = deployed;
  if (dry_run) return [`The Worker ${name} builds, and its configuration is valid. Nothing was sent to Cloudflare.`];
  const secrets = secrets_file
    ? [
        `Made ${created.join(" and ")}. The only readable copy is in ${secrets_file}`,
        "Move it to a password manager: SEALING_KEY cannot be rotated without it.",
      ]
    : ["Its secrets stay as they were."];
  return [
    deployed.url
      ? `Deployed ${name} to ${[url, ...domains.slice(1).map((domain) => `https://${domain}`)].join(", ")}`
      : `Deployed ${name}. It has no custom domain, so only a route can reach it. To add one, deploy with --domain HOST.`,
    ...(workers_dev && domains.length === 0
      ? []
      : [
          workers_dev
            ? "It also answers at workers.dev, where your domain's rules do not apply."
            : "Its address at workers.dev is off.",
        ]),
    ...secrets,
    "",
    `To use it, open ${url} and sign in with ADMIN_TOKEN. First, check that it works:`,
    `  export WICKET_URL=${url} WICKET_TOKEN=<ADMIN_TOKEN>`,
    "  wicket doctor",
  ];
}
