import * as z from "zod";
import { stringify } from "../json/stringify.ts";
import { isObject, type JsonObject } from "../json/value.ts";
import { maskSecretsInJson } from "../policy/secrets.ts";
import type { ServerSummary } from "../risk/summary.ts";
import { catalogOf } from "../state/catalog/catalog.ts";
import { type CatalogSource, inParts, type Submission, type SubmittedTool } from "../state/catalog/submission.ts";
import type { Changes } from "../state/catalog/tools.ts";
import { registryOf } from "../state/registry.ts";
import { found, unwrap } from "../state/rejection.ts";
import { categoryInForce } from "../state/workspace/review.ts";
import type { StoredTool } from "../state/workspace/reviews.ts";
import { storeOf } from "../state/workspace/store.ts";
import { quote } from "../text/strings.ts";
import { pageInput, type ServerEntry, searchInput, searchResults, serverEntry, serverList } from "./catalog-reading.ts";
import { flag, inputOf, invalid, iso, label, text, url, wholeNumber } from "./inputs.ts";
import { type Context, gatewayOperation } from "./operation.ts";
import { serverDetail } from "./servers.ts";
import { storedTools } from "./tools.ts";

export interface Imported extends ServerEntry {
  summary: ServerSummary;
  url: string;
  changes: Changes;
}

const definitions = z.array(
  z
    .custom<JsonObject>((tool) => isObject(tool) && typeof tool.name === "string", 'Expected a tool with a "name".')
    .transform((tool): SubmittedTool => ({ name: String(tool.name), definition: stringify(tool) })),
  "Expected a list of tools.",
);

const origin = url
  .refine((given) => /^https?:$/.test(URL.parse(given)?.protocol ?? ""), "Expected an http or https URL.")
  .transform((given) => new URL(given).origin);

const connectUrl = url
  .refine(
    (given) => /^https?:\/\/[^/@]+(?:\/|$)/.test(URL.parse(given)?.href ?? ""),
    "Expected an http or https URL with no password.",
  )
  .transform((given) => new URL(given).href)
  .optional()
  .describe("The server's whole URL, for anyone to connect to. It becomes public.");

const source = z.discriminatedUnion(
  "kind",
  [inputOf({ kind: z.literal("url"), url: origin }), inputOf({ kind: z.enum(["file", "command", "private"]) })],
  "Expected a kind: url, command, file or private.",
);

const creditText = text.trim().max(300, "A credit has at most 300 characters.").optional();
const credits = z
  .array(inputOf({ source_repo: creditText, licence: creditText }), "Expected a list.")
  .max(50, "A server has at most 50 credits.")
  .default([]);

export const importServer = gatewayOperation({
  summary: "Puts a server in the public catalogue, or replaces its tools there. All or nothing.",
  role: "owner",
  audit: "catalog.import",
  input: inputOf({
    server: label,
    tools: definitions.default([]),
    uploads: z.array(text, "Expected a list of ids.").max(100, "An import has at most 100 uploads.").default([]),
    source: source.default({ kind: "file" }),
    credits,
    connect_url: connectUrl,
    instruction_findings: wholeNumber(0).default(0).describe("How many the scanner found in its instructions."),
  }),
  run: (context, { server, instruction_findings, connect_url, ...given }) =>
    submit(context, { ...given, name: server, instructionFindings: instruction_findings, connectUrl: connect_url }),
});

export const uploadTools = gatewayOperation({
  summary: "Holds some tools for an hour, unseen, for an import that is too large for one request.",
  role: "owner",
  audit: "catalog.upload",
  input: inputOf({ tools: definitions.min(1, "An upload has at least one tool.") }),
  async run({ env, act }, { tools }) {
    const { id, expires_at } = await unwrap(catalogOf(env).upload(tools, act));
    return { id, expires_at: iso(expires_at) };
  },
});

export const publishServer = gatewayOperation({
  summary: "Copies a workspace's server to the public catalogue: its tools as they are now, and its host.",
  role: "owner",
  audit: "catalog.publish",
  input: inputOf({
    workspace: text,
    server: text,
    name: label.optional().describe("Its name in the catalogue, if not the same."),
    hide_host: flag.default(false),
    credits,
    connect_url: connectUrl,
  }),
  async run(context, { name, hide_host, ...input }) {
    const { env } = context;
    if (hide_host && input.connect_url) throw invalid("connect_url", "This would show the host that hide_host hides.");
    const workspace = found(await registryOf(env).find(input.workspace), `workspace named ${quote(input.workspace)}`);
    const inside = { ...context, workspace, store: storeOf(env, workspace.id) };
    const [{ server }, stored] = await Promise.all([
      serverDetail(inside, input.server),
      storedTools(inside, input.server),
    ]);

    const offered = stored.filter(({ problem }) => problem === null).map(publicPartOf);
    const [tools = [], ...more] = inParts(offered, ({ definition }) => definition);
    const uploads: string[] = [];
    for (const part of more) uploads.push((await unwrap(catalogOf(env).upload(part))).id);
    const from: CatalogSource = hide_host
      ? { kind: "private" }
      : { kind: "url", url: new URL(server.display_url).origin };
    const facts = { source: from, credits: input.credits, instructionFindings: server.instruction_findings.length };
    const submission = { name: name ?? server.name, tools, uploads, connectUrl: input.connect_url, ...facts };
    return submit(context, submission, { workspace: workspace.name, server: server.name });
  },
});

export const listServers = gatewayOperation({
  summary: "Lists the servers of the public catalogue.",
  role: "owner",
  input: pageInput,
  run: ({ env }, page) => serverList(env, page),
});

export const searchTools = gatewayOperation({
  summary: "Searches the public catalogue, as /tools.json does without a token.",
  role: "viewer",
  input: searchInput,
  run: ({ env }, search) => searchResults(env, search),
});

export const removeServer = gatewayOperation({
  summary: "Takes a server out of the public catalogue, by its slug or its name. No sync brings it back unasked.",
  role: "owner",
  audit: "catalog.remove",
  input: inputOf({ server: text }),
  run: ({ env, act }, { server }) => unwrap(catalogOf(env).remove(act, server)),
});

async function submit(context: Context, submission: Submission, details?: object): Promise<Imported> {
  const { server, changes } = await unwrap(catalogOf(context.env).put(context.act, submission, details));
  const entry = serverEntry(server);
  // An import always has tools, and so a summary.
  return { ...entry, summary: entry.summary as ServerSummary, url: context.origin + entry.path, changes };
}

/** Leaves out the prefix and the stored findings, which may name the workspace's other servers. */
function publicPartOf(tool: StoredTool): SubmittedTool {
  const definition = maskSecretsInJson(tool.definition);
  const category = categoryInForce(tool);
  return {
    name: JSON.parse(definition).name,
    definition,
    override: category === tool.override_category ? category : undefined,
  };
}
