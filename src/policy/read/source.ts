import { type FileText, Undecodable } from "../../text/decode.ts";
import { byteLength, formatNumber, normalizeFileText } from "../../text/strings.ts";
import { convert, type ValueLimits } from "./convert.ts";
import { parseJsonc } from "./jsonc.ts";
import { LIMITS } from "./limits.ts";
import { Source } from "./source-map.ts";
import { type SyntaxNode, Unreadable } from "./syntax.ts";

export const MAX_FILE_BYTES = 1024 * 1024;

/** A file is JSON if it starts with a comment, `{"` or `[{"`. Anything else is YAML, including `{default: deny}`. */
const LOOKS_LIKE_JSON = /^\s*(?:\[\s*)?(?:\/[/*]|\{\s*["/}])/;

/** Reads a file that a person wrote, in JSON (with comments and trailing commas) or YAML. */
export async function readSource(file: FileText, limits = LIMITS): Promise<Source> {
  if (file instanceof Undecodable) return failed(file.message, file.line);
  if (byteLength(file) > MAX_FILE_BYTES) return failed("The file is larger than the limit of 1 MiB.");

  // A policy is stored as UTF-8, which has no lone surrogates. What is checked must be what is stored.
  const source = new Source(normalizeFileText(file.toWellFormed()));
  source.format = LOOKS_LIKE_JSON.test(source.text) ? "json" : "yaml";
  if (source.format === "json") return parseInto(source, parseJsonc, limits);
  if (source.text.split("\n", limits.lines + 1).length > limits.lines)
    return failed(`The file has more than the limit of ${formatNumber(limits.lines)} lines.`);
  // The YAML parser is a third of the Worker's code, so it loads when first needed.
  return parseInto(source, (await import("./yaml.ts")).parseYaml, limits);
}

/** Reads JSON with comments and trailing commas, of any size. */
export function readJsonc(text: string): Source {
  return parseInto(new Source(text), parseJsonc, { values: Infinity, characters: Infinity });
}

function parseInto(
  source: Source,
  parse: (text: string, maxValues: number) => SyntaxNode | undefined,
  limits: ValueLimits,
): Source {
  try {
    source.tree = parse(source.text, limits.values);
    source.value = convert(source, limits);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    source.reportAtLine(error.message, error.offset === undefined ? undefined : source.lineAt(error.offset));
  }
  return source;
}

function failed(message: string, line?: number): Source {
  const source = new Source("");
  source.reportAtLine(message, line);
  return source;
}
