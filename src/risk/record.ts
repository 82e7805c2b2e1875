import type { Category } from "../policy/category.ts";
import { byteLength } from "../text/strings.ts";
import { type Answers, answersFor } from "./answers.ts";
import { attacksOn } from "./attacks.ts";
import { classify, type Rating } from "./classify.ts";
import { countParameters, type Parameter, parametersOf } from "./parameters.ts";
import { type Finding, findPoison, type Neighbours, neighboursOf } from "./poisoning.ts";
import { relatedNames } from "./related.ts";
import { onlyRuleFor, ruleFor } from "./rules.ts";
import { isPlainAscii } from "./scanner/characters.ts";
import { severityOf, type ToolDefinition, textOf } from "./tool.ts";

/** The usual rule of thumb for English and JSON. Tokenizers differ. */
const BYTES_PER_TOKEN = 4;

export interface Override {
  category: Category;
  reason?: string | undefined;
}

/** `name`, `description` and `parameters` are the server's own text: escape them wherever they are shown. */
export interface ToolRecord extends Rating {
  name: string;
  description: string;
  /** Present when an operator chose the category. `rated` is the classifier's. */
  override?: Override & { rated: Category };
  parameters: Parameter[];
  /** How many more it has than a record lists. */
  parameters_omitted?: number;
  /** Slugs in the attack library. */
  attacks: string[];
  findings: Finding[];
  /** The recommended rule, as the JSON text of a whole policy that leaves other tools working. */
  rule: string;
  /** A whole policy that allows only this tool. */
  only_rule: string;
  answers: Answers;
  /** Roughly what its definition takes of a model's context. */
  tokens: number;
  related: string[];
}

export interface RecordOptions {
  /** The name that agents see. */
  name?: string | undefined;
  /** As stored with the definition. */
  rating?: Rating | undefined;
  findings?: Finding[] | undefined;
  /** For the scanner, when there are no stored findings. */
  neighbours?: Neighbours | undefined;
  override?: Override | undefined;
  related?: string[] | undefined;
}

export function recordOf(tool: ToolDefinition, options: RecordOptions = {}): ToolRecord {
  const { name = textOf(tool.name), rating = classify(tool), override, related = [] } = options;
  const findings = options.findings ?? findPoison(tool, options.neighbours);
  const { category, severity, rationale, evidence, signals } = override ? overridden(rating, override) : rating;
  const parameters = parametersOf(tool);
  const omitted = countParameters(tool) - parameters.length;
  return {
    name,
    description: textOf(tool.description),
    category,
    severity,
    rationale,
    evidence,
    signals,
    ...(override && { override: { ...override, rated: rating.category } }),
    parameters,
    ...(omitted > 0 && { parameters_omitted: omitted }),
    attacks: attacksOn({ category, signals }),
    findings,
    rule: ruleFor(name, category, findings),
    only_rule: onlyRuleFor(name, category, findings),
    answers: answersFor(name, category, signals, findings.length > 0),
    tokens: tokensOf(tool),
    related,
  };
}

/** The records of one server's tools, in input order. Names may repeat. */
export function recordsOf(
  tools: ToolDefinition[],
  optionsOf: (tool: ToolDefinition, index: number) => RecordOptions = () => ({}),
): ToolRecord[] {
  const named = tools.map((tool, index) => {
    const options = optionsOf(tool, index);
    return { tool, options, name: options.name ?? textOf(tool.name) };
  });
  const related = relatedNames(named.map(({ name }) => name));
  const neighbours = neighboursOf(
    tools.map(({ name }) => textOf(name)),
    [],
  );
  return named.map(({ tool, options, name }) => recordOf(tool, { related: related.get(name), neighbours, ...options }));
}

/** Counts what clients pass to a model: the name, the description and the input schema. */
function tokensOf({ name, description, inputSchema }: ToolDefinition): number {
  const text = JSON.stringify({ name, description, inputSchema });
  return Math.ceil((isPlainAscii(text) ? text.length : byteLength(text)) / BYTES_PER_TOKEN);
}

function overridden(rating: Rating, { category, reason }: Override): Rating {
  return {
    category,
    severity: severityOf(category),
    rationale: `An operator rated it ${category}. From its definition alone it is ${rating.category}.`,
    evidence: [{ source: "override", text: reason ?? category, meaning: "an operator's decision" }, ...rating.evidence],
    signals: rating.signals,
  };
}
