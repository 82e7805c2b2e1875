import { isObject, type Json, type JsonObject, pointer } from "../json/value.ts";
import { suspectCharacters } from "./scanner/characters.ts";
import { payloadsOf, undisguised } from "./scanner/disguises.ts";
import { type Finding, findingOf, type Suspicion } from "./scanner/finding.ts";
import { type Neighbours, neighboursOf, type Speaker, suspectMentions, suspectName } from "./scanner/names.ts";
import { suspectDecoded, suspectOrders } from "./scanner/orders.ts";
import { type ToolDefinition, textOf } from "./tool.ts";
import { wordsOfName } from "./words.ts";

export { type Finding, type Neighbours, neighboursOf };

/** Findings are stored, and one is enough to hold a tool, so a few will do. */
const MAX_FINDINGS = 20;
/** Such as "string" and "maxLength", which most of a schema consists of. */
const SHORT_WORD = /^[\w$-]{0,15}$/;
const IDENTIFIER = /^[\w.-]+$/;

/** Signs that a definition was written to turn a model against its user. It is a heuristic, so it can miss some. */
export function findPoison(tool: ToolDefinition, neighbours?: Neighbours): Finding[] {
  const findings = suspectName(textOf(tool.name), neighbours).map((each) => findingOf(each, "/name"));
  const speaker = speakerOf(tool);
  // Nearly every tool is clean, and one search of all its texts costs far less than a search of each.
  const texts: string[] = [];
  eachText(tool, [], (text) => texts.push(text));
  if (suspect(texts.join(". "), speaker, neighbours).length === 0) return findings;

  eachText(tool, [], (text, path) => {
    if (findings.length >= MAX_FINDINGS) return;
    for (const each of suspect(text, speaker, neighbours)) findings.push(findingOf(each, pointer(path)));
  });
  return findings.slice(0, MAX_FINDINGS);
}

/** For text that reaches a model outside any tool, such as a server's instructions. */
export function findPoisonInText(text: string, where: string): Finding[] {
  return suspect(text, speakerOf({})).map((each) => findingOf(each, where));
}

function speakerOf({ name, inputSchema }: ToolDefinition): Speaker {
  const properties = isObject(inputSchema) ? inputSchema.properties : undefined;
  return { name: textOf(name), parameters: isObject(properties) ? properties : {} };
}

type Visitor = (text: string, path: string[]) => void;

/** Visits every string and key that is long enough to hide something. */
function eachText(value: Json | undefined, path: string[], visit: Visitor): void {
  if (typeof value === "string" && !SHORT_WORD.test(value)) {
    visit(value, path);
    // A name can be a sentence: content_from_reading_ssh_id_rsa.
    if (IDENTIFIER.test(value)) visit(sentenceOf(value), path);
  }
  if (!Array.isArray(value) && !isObject(value)) return;
  for (const key of Object.keys(value)) {
    path.push(key);
    eachText(key, path, visit);
    eachText((value as JsonObject)[key], path, visit);
    path.pop();
  }
}

function suspect(text: string, speaker: Speaker, neighbours?: Neighbours): Suspicion[] {
  const plain = undisguised(text);
  return [
    ...suspectCharacters(text),
    ...suspectOrders(plain, speaker),
    ...(neighbours ? suspectMentions(plain, neighbours) : []),
    ...payloadsOf(text).flatMap(({ encoding, text: hidden }) =>
      suspectDecoded(undisguised(hidden), speaker).map((each) => ({
        ...each,
        note: `The passage was written in ${encoding}.`,
      })),
    ),
  ];
}

function sentenceOf(identifier: string): string {
  return wordsOfName(identifier)
    .join(" ")
    .replace(/\bid (?=rsa|ed\b)/, "id_")
    .replace(/\breading\b/, "read");
}
