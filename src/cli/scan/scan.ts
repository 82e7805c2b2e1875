import { readTrusted } from "../../policy/flow/trust.ts";
import { Invalid } from "../../policy/read/readers.ts";
import { factsOf } from "../../risk/facts.ts";
import { type Finding, findPoisonInText } from "../../risk/poisoning.ts";
import { recordsOf, type ToolRecord } from "../../risk/record.ts";
import { type ServerSummary, summaryOf } from "../../risk/summary.ts";
import { type Severity, severityRank } from "../../risk/tool.ts";
import { formatNumber, plural } from "../../text/strings.ts";
import { Failure, Misuse } from "../failure.ts";
import { type HeaderOptions, readHeaders } from "../headers.ts";
import { fields, linesOf, note, type OutputOptions, print, printPlainJson, refuseIf } from "../output.ts";
import { isUrl, readToolSource } from "../tool-source.ts";
import { findingLines, toolTable } from "../tool-view.ts";

/** With fewer tools than this, rating is too quick to need a progress message. */
const MANY_TOOLS = 5000;

export interface ScanOptions extends OutputOptions, HeaderOptions {
  policy?: boolean;
  profile?: string;
  trust?: string[];
  failOn?: Severity;
  timeout?: number;
}

interface Scan {
  tools: ToolRecord[];
  instruction_findings: Finding[];
  summary: ServerSummary;
  /** With `--policy`. */
  policy: string | undefined;
}

export async function scan(source: string | string[], options: ScanOptions): Promise<void> {
  const headers = await readHeaders(options);
  if (headers && !isUrl(source)) throw new Misuse("Headers are only for a URL.");
  const { kind, label, tools: definitions, instructions = "" } = await readToolSource(source, { ...options, headers });
  if (definitions.length >= MANY_TOOLS) note(`Rating ${plural(definitions.length, "tool")}…`);

  const tools = recordsOf(definitions);
  const instruction_findings = findPoisonInText(instructions, "/instructions");
  const origin = kind === "url" ? { kind, url: label } : { kind };
  const summary = summaryOf(tools, { origin, instructionFindings: instruction_findings.length });
  const policy =
    options.policy || options.profile || options.trust ? await policyFor(tools, label, options) : undefined;
  const result: Scan = { tools, instruction_findings, summary, policy };
  if (options.json) printPlainJson(result);
  else print(policy === undefined ? describe(result) : linesOf(policy));
  if (policy !== undefined && options.profile === undefined && !options.json)
    note("To also stop an agent that obeys a planted order, add: --profile guarded --trust YOUR-DOMAIN");
  if (options.failOn) judge(result, options.failOn);
}

async function policyFor(tools: ToolRecord[], label: string, { profile, trust }: ScanOptions): Promise<string> {
  if (trust && profile !== "guarded") throw new Misuse("--trust needs --profile guarded.");
  const { recommendedPolicy } = await import("../../risk/recommend.ts");
  const { isTooLarge, TOO_LARGE } = await import("../../policy/edit/rewrite.ts");
  const trusted = (trust ?? []).map((entry) => {
    const destination = readTrusted(entry);
    if (destination instanceof Invalid) throw new Misuse(`--trust: ${destination.message}`);
    return destination;
  });
  const rated = tools.map((tool) => ({ ...tool, ...factsOf(tool) }));
  const policy = recommendedPolicy(rated, label, profile === "guarded" ? { trust: trusted } : undefined);
  if (isTooLarge(policy)) throw new Failure(TOO_LARGE);
  return policy;
}

function describe({ tools, instruction_findings, summary }: Scan): string[] {
  const { counts, tokens, grade, score, deductions, identity, flagged } = summary;
  const findings = [
    ...tools.flatMap((tool) => findingLines(tool.name, tool.findings)),
    ...findingLines("the server's instructions", instruction_findings),
  ];
  const categories = Object.entries(counts).flatMap(([category, count]) => (count > 0 ? `${count} ${category}` : []));
  const poisoned = [flagged > 0 && plural(flagged, "tool"), instruction_findings.length > 0 && "the instructions"];
  return [
    ...toolTable(tools.toSorted((a, b) => severityRank(b.severity) - severityRank(a.severity))),
    ...(findings.length > 0 ? ["", ...findings] : []),
    "",
    ...fields({
      Tools: [tools.length, categories.join(", ")].filter((part) => part !== "").join(": "),
      Poisoning: findings.length > 0 ? `signs in ${poisoned.filter(Boolean).join(" and ")}` : "no signs found",
      Tokens: `about ${formatNumber(tokens.total)}, of which the recommended policy saves ${formatNumber(tokens.saved)}`,
      Verified: identity.verified,
      Grade: `${grade}, ${score} of 100, for the harm that it allows without a policy`,
    }),
    ...deductions.map(({ points, reason }) => `${`-${points}`.padStart(9)}  ${reason}`),
    "",
    "Add --policy --profile guarded for the recommended policy, or --json for the reasons behind each rating.",
  ];
}

/** A poisoned tool may well be rated Low, so a finding fails at every threshold. */
function judge({ tools, instruction_findings, summary }: Scan, threshold: Severity): void {
  const grave = tools.filter(({ severity }) => severityRank(severity) >= severityRank(threshold)).length;
  const causes = [
    ...(grave > 0 ? [`${plural(grave, "tool")} rated ${threshold} or above`] : []),
    ...(summary.flagged + instruction_findings.length > 0 ? ["signs of poisoning"] : []),
  ];
  if (causes.length > 0) note(`Failed: ${causes.join(", and ")}.`);
  refuseIf(causes.length > 0);
}
