import { join } from "node:path";
import { domainToASCII } from "node:url";
import { type Command, InvalidArgumentError } from "commander";
import type { DeployOptions } from "../deploy/deploy.ts";
import type { StartOptions } from "../local/start.ts";
import { deferred, wholeNumber } from "../options.ts";

// These load on demand: Miniflare and the SDK take longer to import than most commands take to run.
export function addLocalCommands(program: Command, root: string): void {
  program
    .command("start")
    .description("run the gateway on this machine, with a demo workspace")
    .option("--port <number>", "the port on 127.0.0.1; 0 takes any free one", wholeNumber(0, 65_535), 8787)
    .option("--state <dir>", "where everything is kept; also wrangler's --persist-to", ".wicket")
    .option("--no-demo", "do not set up the demo")
    .option("--json", "print the URL and the keys as one line of JSON")
    .action(async (options: StartOptions) => (await import("../local/start.ts")).start(root, options));

  program
    .command("demo")
    .description("call the demo workspace's tools as an agent, to see its rules at work")
    .argument("<url>", "the workspace's URL, as start prints it", readUrl)
    .argument("<key>", "its agent key")
    .action(deferred(() => import("../demo/tour.ts"), "tour"));

  program
    .command("build", { hidden: true })
    .description("write the Worker to dist/worker; wrangler.toml runs this")
    .action(
      async () => void (await (await import("../local/worker.ts")).writeWorker(root, join(root, "dist", "worker"))),
    );

  program
    .command("deploy")
    .description("deploy the gateway to your Cloudflare account, making its secrets the first time")
    .option("--name <name>", "the Worker's name (default: wicket)", readWorkerName)
    .option(
      "--domain <host>",
      "serve it at this host, in a zone of your account, and no longer at workers.dev",
      readHost,
    )
    .option("--config <file>", "your own copy of wrangler.toml")
    .option("--dry-run", "build and check it, and send nothing")
    .action(async (options: DeployOptions) => (await import("../deploy/deploy.ts")).deploy(root, options));
}

function readUrl(text: string): string {
  if (URL.canParse(text)) return text;
  throw new InvalidArgumentError("It must be a full URL.");
}

function readHost(text: string): string {
  const host = /[/:?#]/.test(text) ? "" : domainToASCII(text);
  if (/^[\w-]+(?:\.[\w-]+)+$/.test(host)) return host;
  throw new InvalidArgumentError("It must be a host name, such as mcp.example.com.");
}

function readWorkerName(text: string): string {
  if (/^[a-z0-9][a-z0-9-]{0,62}$/.test(text)) return text;
  throw new InvalidArgumentError("A Worker's name has up to 63 lower-case letters, digits and dashes.");
}
