import { isObject, type Json, type JsonObject } from "../../json/value.ts";
import { readJsonc } from "../../policy/read/jsonc.ts";
import { Source } from "../../policy/read/source-map.ts";
import { invalid, invalidAt, readText } from "../files.ts";

/** Where Claude, Cursor and Windsurf keep their servers, then VS Code in its two files, then Zed. */
const PLACES = [["mcpServers"], ["servers"], ["mcp", "servers"], ["mcp.servers"], ["context_servers"]];
export const URL_KEYS = ["url", "serverUrl", "httpUrl"];

export interface ClientFile {
  entries: [name: string, entry: Json | undefined][];
  /** The values that VS Code offers for `${input:…}`, by id. */
  inputDefaults: Map<string, string>;
}

export async function readClientFile(path: string): Promise<ClientFile> {
  const root = parse(path, await readText(path));
  // Claude Code also keeps servers for each project.
  const scopes = [root, ...Object.values(objectAt(root, ["projects"]))];
  const listed = scopes.flatMap((scope) => PLACES.flatMap((place) => Object.entries(objectAt(scope, place))));
  const entries = listed.length > 0 ? listed : Object.entries(root).filter(([, entry]) => looksLikeServer(entry));
  if (entries.length === 0)
    throw invalidAt(path, 'It lists no MCP servers. A client keeps them by name under "mcpServers" or "servers".');
  const inputs = [root.inputs, objectAt(root, ["mcp"]).inputs].flat().filter(isObject);
  const defaults = inputs.flatMap(({ id, default: value }): [string, string][] =>
    typeof id === "string" && typeof value === "string" ? [[id, value]] : [],
  );
  return { entries, inputDefaults: new Map(defaults) };
}

function parse(path: string, text: string): JsonObject {
  const source = new Source(text);
  let value: Json | undefined;
  try {
    value = readJsonc(source);
  } catch (error) {
    throw error instanceof RangeError ? invalidAt(path, "The file is nested too deeply.") : error;
  }
  // The parser quotes the text at a fault, which here may be a secret.
  const unquoted = source.errors.map((error) => ({ ...error, message: error.message.replace(/ at ".*$/, ".") }));
  if (unquoted.length > 0) throw invalid(path, unquoted);
  return isObject(value) ? value : {};
}

function objectAt(value: Json | undefined, [key, ...rest]: string[]): JsonObject {
  if (!isObject(value)) return {};
  return key === undefined ? value : objectAt(value[key], rest);
}

function looksLikeServer(entry: Json | undefined): boolean {
  return isObject(entry) && [...URL_KEYS, "command"].some((key) => entry[key] !== undefined);
}
