import { Argument, InvalidArgumentError, Option } from "commander";
import type { ServerEntry, ServerList } from "../../control/catalog-reading.ts";
import { ENTRY_STATES } from "../../state/catalog/sync/entries.ts";
import { oneLine, plural } from "../../text/strings.ts";
import { pathSegment } from "../api-client.ts";
import { creditsOf, importedLine, type PublicFacts } from "../catalog/outcome.ts";
import type { CliCommand } from "../command.ts";
import { type ConfirmOptions, confirm } from "../confirm.ts";
import { type GlobalOptions, openGateway, openWorkspace } from "../connection.ts";
import { deferred, listingTimeoutOption, wholeNumber, withHeaderOptions, yesOption } from "../options.ts";
import { note, show, table, timeOf, withProgress } from "../output.ts";

interface SearchOptions extends GlobalOptions {
  category?: string;
  severity?: string;
  server?: string;
  limit: number;
  offset?: number;
}

export function addCatalogCommands(program: CliCommand, argv: string[]): void {
  const catalog = program.command("catalog").description("keep the public catalogue at /tools, which anyone can read");
  withPublicFacts(withHeaderOptions(catalog.command("import")))
    .description("put a server's tools in the catalogue, in place of those that it had")
    .usage("[options] <url | file | -- command...>")
    .argument("<source...>", 'as for wicket scan; tools with a "server" field are grouped by it')
    .option("--server <name>", "the name of the server, for tools that do not give one")
    .addOption(listingTimeoutOption())
    .examples(
      "wicket catalog import tools.jsonl",
      "wicket catalog import https://mcp.example.com/mcp --server example",
      "wicket catalog import --server files --licence MIT -- npx -y some-server",
    )
    .action(async (words, options) => (await import("../catalog/import.ts")).importSource(words, argv, options));
  withPublicFacts(catalog.command("publish <server>"))
    .description("copy a workspace's server to the catalogue, as it is now")
    .option("--as <name>", "its name in the catalogue")
    .examples("wicket catalog publish billing -w team --as acme-billing --hide-host")
    .action(publish);
  catalog.command("list").description("list the catalogue's servers").action(list);
  catalog
    .command("search [words...]")
    .description("search the tools of every server")
    .option("--category <category>", "read, write, execute, destructive, financial or other")
    .option("--severity <severity>", "low, medium, high or critical")
    .option("--server <name>", "only this server's")
    .addOption(new Option("-n, --limit <count>", "how many to show").argParser(wholeNumber(1, 1000)).default(20))
    .option("--offset <count>", "how many to skip", wholeNumber(0))
    .examples("wicket catalog search release memory", "wicket catalog search --severity critical")
    .action(search);
  catalog
    .command("remove <server>")
    .description("take a server out of the catalogue")
    .addOption(yesOption())
    .action(remove);
  addRegistryCommands(catalog);
}

function addRegistryCommands(catalog: CliCommand): void {
  const load = (): Promise<typeof import("../catalog/sync.ts")> => import("../catalog/sync.ts");
  catalog
    .command("sync")
    .description("fill the catalogue from an MCP registry; a later sync reads only what changed")
    .argument("[registry]", "its URL or its name; default: every registry that was synced before")
    .option("--full", "read every entry and list every server, changed or not")
    .option("--restore", "bring back the servers that you removed")
    .option("--no-wait", "only start it; it runs in the gateway either way")
    .examples("wicket catalog sync https://registry.example.com", "wicket catalog sync --full")
    .action(deferred(load, "sync"));
  const registry = catalog.command("registry").description("manage the registries that fill the catalogue");
  registry.command("list").description("list them, each with its latest sync").action(deferred(load, "list"));
  registry
    .command("entries <registry>")
    .description("list its entries, with the reason for each that is not listed")
    .addOption(new Option("--state <state>", "only those in this state").choices(ENTRY_STATES))
    .addOption(new Option("-n, --limit <count>", "how many to show").argParser(wholeNumber(1, 1000)).default(100))
    .option("--offset <count>", "how many to skip", wholeNumber(0))
    .action(deferred(load, "entries"));
  registry
    .command("schedule <registry>")
    .description("have the gateway sync it by itself")
    .addArgument(new Argument("<every>", "hours or days, such as 6h or 1d; or off").argParser(hoursIn))
    .examples("wicket catalog registry schedule registry.example.com 1d")
    .action(deferred(load, "schedule"));
  registry
    .command("stop <registry>")
    .description("stop its sync; the next goes on from there")
    .action(deferred(load, "stop"));
  registry
    .command("remove <registry>")
    .description("take it and all its servers out of the catalogue")
    .addOption(yesOption())
    .action(deferred(load, "remove"));
}

function hoursIn(text: string): number | "off" {
  if (text === "off") return text;
  const [, count, unit] = /^(\d+)([hd])$/.exec(text) ?? [];
  const hours = Number(count) * (unit === "d" ? 24 : 1);
  if (hours >= 1 && hours <= 720) return hours;
  throw new InvalidArgumentError("Expected a span from 1h to 30d, or off.");
}

function withPublicFacts(command: CliCommand): CliCommand {
  return command
    .option("--source-repo <name>", "where the definitions come from, shown as credit")
    .option("--licence <name>", "their licence, shown as credit")
    .option("--hide-host", "do not show the server's host; the rest of its URL is never shown")
    .addOption(
      new Option("--connect-url <url>", "a whole URL to show, for anyone to connect to").conflicts("hideHost"),
    );
}

async function publish(server: string, options: GlobalOptions & PublicFacts & { as?: string }): Promise<void> {
  const { workspace } = await openWorkspace(options);
  const { as: name, hideHost: hide_host, connectUrl: connect_url } = options;
  const body = { workspace, server, name, hide_host, connect_url, credits: creditsOf([{}], options) };
  const publishing = openGateway(options).call("POST /catalog/publish", body);
  show(options, await withProgress(`Publishing ${server}`, publishing), (published) => [
    importedLine(published),
    `Anyone can read it at ${published.url}`,
  ]);
}

async function list(options: GlobalOptions): Promise<void> {
  const api = openGateway(options);
  const servers: ServerEntry[] = [];
  for (let offset: number | null = 0; offset !== null; ) {
    const page: ServerList = await api.call("GET /catalog/servers", { offset, limit: 1000 });
    servers.push(...page.servers);
    offset = page.next_offset;
  }
  show(options, { servers }, () =>
    table(servers, "The catalogue is empty. Run: wicket catalog sync REGISTRY-URL, or wicket catalog import SOURCE", {
      NAME: ({ name }) => name,
      GRADE: ({ summary }) => summary?.grade,
      TOOLS: ({ summary }) => summary?.tools,
      REGISTRY: ({ registry }) => registry,
      UPDATED: ({ updated_at }) => timeOf(updated_at),
      PAGE: ({ path }) => path,
    }),
  );
}

async function search(words: string[], options: SearchOptions): Promise<void> {
  const { category, severity, server, limit, offset } = options;
  const asked = { q: words.join(" "), category, severity, server, limit, offset };
  const results = await openGateway(options).call("GET /catalog/tools", asked);
  show(options, results, ({ tools }) =>
    table(tools, "No tool matches.", {
      SERVER: (tool) => (tool.registry ? `${tool.server} (${tool.registry})` : tool.server),
      TOOL: ({ name }) => name,
      CATEGORY: (tool) => tool.category,
      SEVERITY: (tool) => tool.severity,
      DESCRIPTION: ({ flagged, summary }) => (flagged ? "(signs of poisoning)" : oneLine(summary, 60)),
    }),
  );
  const { total, has_more, next_offset } = results;
  if (next_offset !== null && !options.json)
    note(`${has_more ? "More than " : ""}${plural(total, "tool")} match. For the next, add --offset ${next_offset}.`);
}

async function remove(server: string, options: GlobalOptions & ConfirmOptions): Promise<void> {
  const api = openGateway(options);
  // Throws for a name such as `..`, before the user is asked to confirm.
  pathSegment(server);
  const { total } = await api.call("GET /catalog/tools", { server, limit: 1 });
  await confirm(options, `Remove ${server} from the catalogue, with the pages of its ${plural(total, "tool")}?`);
  await api.call("DELETE /catalog/servers/:server", { server });
  show(options, { deleted: server }, () => `Removed ${server} from the catalogue.`);
}
