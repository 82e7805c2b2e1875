import type { Learned } from "../../control/learning.ts";
import { plural } from "../../text/strings.ts";
import { effectLines } from "../change-review.ts";
import { Misuse } from "../failure.ts";
import { indented, linesOf, show, timeOf, warningLines } from "../output.ts";
import { precondition, type SaveOptions } from "./store.ts";
import { openPolicy } from "./subject.ts";
import { replayLines } from "./trial-output.ts";

interface RecommendOptions extends SaveOptions {
  server?: string;
  tool?: string;
  catalogServer?: string;
  attack?: string;
  only?: boolean;
  apply?: boolean;
  profile?: string;
  trust?: string[];
  agent?: string;
  since?: string;
  until?: string;
}

export async function recommend(options: RecommendOptions): Promise<void> {
  const { server, tool, only, apply, profile, trust, agent, since, until } = options;
  if (only && tool === undefined) throw new Misuse("--only needs --tool.");
  if (trust && profile !== "guarded") throw new Misuse("--trust needs --profile guarded.");
  if ((agent ?? since ?? until) !== undefined && profile !== "learned")
    throw new Misuse("--agent, --since and --until need --profile learned.");
  const { api, title } = await openPolicy(options);
  const subject = {
    server,
    tool,
    only,
    profile,
    trust: trust?.join(","),
    catalog_server: options.catalogServer,
    attack: options.attack,
    agent,
    since,
    until,
  };
  const proposal = apply
    ? await api.call("POST /recommend", { ...subject, ...precondition(options) })
    : await api.call("GET /recommend", subject);
  const { diff, notes, warnings, revision, hint, learned, replay } = proposal;
  // The suggested command fixes the period, so that saving learns from the same calls as this preview.
  const period = learned ? `${since ? ` --since ${learned.since}` : ""} --until ${learned.until}` : "";
  const ending = apply
    ? `Saved ${title} as revision ${revision}. It binds the next call.`
    : `Nothing was changed. To save this, add: --apply --if-match ${revision}${period}`;
  show(options, proposal, () => [
    ...linesOf(diff),
    ...(learned ? learnedLines(learned, diff !== "") : []),
    ...(replay && diff !== "" ? replayLines(replay, "Those are not replayed here.") : []),
    ...notes.map((text) => `note: ${text}`),
    ...warningLines(warnings),
    ...(hint ? [`note: ${hint} Add: --profile guarded --trust YOUR-DOMAIN`] : []),
    ...(apply || diff === "" ? [] : ["Once it is saved:", ...effectLines(proposal.effect)]),
    diff === "" ? `There is nothing to add to ${title}.` : ending,
  ]);
}

function learnedLines({ calls, since, until, has_comments, tools }: Learned, isChanged: boolean): string[] {
  const reasons = tools.flatMap((tool) => [`${tool.name}: ${plural(tool.calls, "call")}`, ...indented(tool.reasons)]);
  return [
    ...(has_comments || !isChanged ? [] : reasons),
    `Learned from ${plural(calls, "call")} of ${plural(tools.length, "tool")}, ${timeOf(since)} to ${timeOf(until)}. The rules are only as safe as those calls were.`,
  ];
}
