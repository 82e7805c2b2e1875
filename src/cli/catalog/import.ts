import type { Imported } from "../../control/catalog.ts";
import { stringify } from "../../json/stringify.ts";
import { without } from "../../json/value.ts";
import { MAX_DEFINITION_BYTES } from "../../mcp/tool-definition.ts";
import { findPoisonInText } from "../../risk/poisoning.ts";
import { type ToolDefinition, textOf } from "../../risk/tool.ts";
import { type CatalogSource, inParts } from "../../state/catalog/submission.ts";
import { byteLength, plural, quote } from "../../text/strings.ts";
import type { GatewayApi } from "../api-client.ts";
import { type GlobalOptions, openGateway } from "../connection.ts";
import { Exit, Failure, Misuse } from "../failure.ts";
import { type HeaderOptions, readHeaders } from "../headers.ts";
import { sourceOf } from "../options.ts";
import { note, print, refuseIf, show, withProgress } from "../output.ts";
import { isUrl, readToolSource, type ToolListing } from "../tool-source.ts";
import { creditsOf, importedLine, type PublicFacts } from "./outcome.ts";

/** These fields of a file's row describe the tool's source, and are not part of its definition. */
const ROW_FIELDS = ["server", "source_repo", "licence", "license"];

interface CatalogImportOptions extends GlobalOptions, HeaderOptions, PublicFacts {
  server?: string;
  timeout?: number;
}

/** A server that is refused does not stop the others. */
export async function importSource(words: string[], argv: string[], options: CatalogImportOptions): Promise<void> {
  const api = openGateway(options);
  const source = sourceOf(words, argv);
  await api.call("GET /catalog/servers", { limit: 1 });
  const headers = await readHeaders(options);
  if (headers && !isUrl(source)) note("warning: Headers are only for a URL, so they are not used.");
  const listing = await readToolSource(source, { headers, timeout: options.timeout });
  const groups = [...groupsOf(listing, options.server)];
  if (options.connectUrl && groups.length > 1)
    throw new Misuse("--connect-url is for one server, and this names several.");
  const servers: Imported[] = [];
  const failed: { server: string; message: string }[] = [];

  for (const [index, [name, rows]] of groups.entries()) {
    const place = groups.length > 1 ? `[${index + 1}/${groups.length}] ` : "";
    try {
      const importing = importServer(api, name, rows, listing, options);
      const imported = await withProgress(`${place}Importing ${plural(rows.length, "tool")} of ${name}`, importing);
      servers.push(imported);
      if (!options.json) print(place + importedLine(imported));
    } catch (error) {
      if (!(error instanceof Failure) || error.exitCode === Exit.unreachable || groups.length === 1) throw error;
      failed.push({ server: name, message: error.message });
      note(`${place}${name} was not imported. ${error.message}`);
    }
  }

  const tools = servers.reduce((sum, { summary }) => sum + summary.tools, 0);
  show(options, { servers, failed }, () => [
    ...(groups.length > 1 ? [`Imported ${plural(servers.length, "server")} with ${plural(tools, "tool")}.`] : []),
    ...(failed.length > 0 ? [`Refused, and left as before: ${plural(failed.length, "server")}.`] : []),
    `Anyone can read the catalogue at ${groups.length > 1 ? `${api.url}/tools` : servers[0]?.url}`,
  ]);
  refuseIf(failed.length > 0);
}

/** Only rows in a file may name their server. Otherwise a live server could replace another server's pages. */
function groupsOf({ kind, label, tools }: ToolListing, server: string | undefined): Map<string, ToolDefinition[]> {
  if (tools.length === 0) throw new Failure(`${label} lists no tools.`);
  const groups = Map.groupBy(tools, (tool) => (kind === "file" ? textOf(tool.server).trim() : ""));
  if (server === undefined) {
    if (groups.has("")) throw new Misuse("Name the server that these tools belong to with --server.");
    return groups;
  }
  if (groups.size === 1) return new Map([[server, tools]]);
  if (groups.has("")) return Map.groupBy(tools, (tool) => textOf(tool.server).trim() || server);
  throw new Misuse(`${label} names ${groups.size} servers itself, so --server has nothing to name.`);
}

async function importServer(
  api: GatewayApi,
  name: string,
  rows: ToolDefinition[],
  { kind, label, instructions = "" }: ToolListing,
  options: CatalogImportOptions,
): Promise<Imported> {
  const definitions = kind === "file" ? rows.map((row) => without(row, (key) => ROW_FIELDS.includes(key))) : rows;
  // The gateway would refuse it too, but past 4 MiB could not say which tool it was.
  const huge = definitions.find((tool) => byteLength(stringify(tool)) > MAX_DEFINITION_BYTES);
  if (huge) throw new Failure(`The definition of ${quote(textOf(huge.name))} is larger than the limit of 1 MiB.`);

  const [tools = [], ...more] = inParts(definitions, stringify);
  const uploads: string[] = [];
  for (const part of more) uploads.push((await api.call("POST /catalog/uploads", { tools: part })).id);
  const source: CatalogSource =
    kind !== "url" ? { kind } : options.hideHost ? { kind: "private" } : { kind, url: label };
  return api.call("PUT /catalog/servers/:server", {
    server: name,
    tools,
    uploads,
    source,
    connect_url: options.connectUrl,
    credits: creditsOf(kind === "file" ? rows : [{}], options),
    instruction_findings: findPoisonInText(instructions, "instructions").length,
  });
}
