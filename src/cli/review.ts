// The review of a server's changes. An acceptance names each hash and rules version, so it covers only what was shown.
import type { ReplyOf } from "../control/operation.ts";
import type { listChanges, ToolDetail } from "../control/tools.ts";
import { describeRating, type RatingChange } from "../risk/rating-change.ts";
import { plural, quote } from "../text/strings.ts";
import type { WorkspaceApi } from "./api-client.ts";
import { type ConfirmOptions, confirm } from "./confirm.ts";
import type { GlobalOptions } from "./connection.ts";
import { Failure } from "./failure.ts";
import { indented, jsonLines, linesOf, note, print, show } from "./output.ts";
import { findingLines } from "./tool-view.ts";

type ServerChanges = ReplyOf<typeof listChanges>;
type PendingChanges = Pick<ServerChanges, "tools" | "instructions">;

interface AcceptOptions extends GlobalOptions, ConfirmOptions {
  hash?: string[];
  instructions?: boolean;
}

export async function showChanges(api: WorkspaceApi, server: string, options: GlobalOptions): Promise<void> {
  const command = (verb: string): string =>
    `To ${verb} them: wicket server ${verb} ${server} --workspace ${api.workspace}`;
  show(options, await api.call("GET /servers/:server/changes", { server }), (changes) => {
    const { declined, removed, tools, instructions } = changes;
    const canDecline = countOf({ tools: tools.filter(isServersChange), instructions }) > 0;
    const held = [...declined.tools.map(({ name }) => name), ...(declined.instructions ? ["its instructions"] : [])];
    return [
      ...(countOf(changes) === 0
        ? [nothingToReview(server)]
        : [...describe(changes), command("accept"), ...(canDecline ? [command("decline")] : [])]),
      ...(held.length > 0 ? [`Declined, and held until accepted by name: ${held.join(", ")}`] : []),
      ...(removed.length > 0 ? [`No longer listed: ${removed.map(({ name }) => name).join(", ")}`] : []),
    ];
  });
}

export async function declineChanges(
  api: WorkspaceApi,
  server: string,
  names: string[],
  options: AcceptOptions,
): Promise<void> {
  const { tools, instructions } = choose(await api.call("GET /servers/:server/changes", { server }), names, options);
  const chosen = { tools: names.length > 0 ? tools : tools.filter(isServersChange), instructions };
  if (countOf(chosen) === 0)
    return show(options, { declined: [] }, () => `The server ${server} has no change to decline.`);

  if (options.json) note(describe(chosen));
  else print(describe(chosen));
  const what = plural(countOf(chosen), "definition");
  if (!options.hash || instructions) await confirm(options, `Decline ${what} of the server ${server}?`);
  const reply = await api.call("POST /servers/:server/decline", {
    server,
    tools: chosen.tools.map(({ name, hash }) => ({ name, hash })),
    instructions: instructions?.text,
  });
  show(options, reply, () => `Declined ${what}. What is declined is held under every policy.`);
}

export async function acceptChanges(
  api: WorkspaceApi,
  server: string,
  names: string[],
  options: AcceptOptions,
): Promise<void> {
  const chosen = choose(await api.call("GET /servers/:server/changes", { server }), names, options);
  if (countOf(chosen) === 0) return show(options, { accepted: [] }, () => nothingToReview(server));

  if (options.json) note(describe(chosen));
  else print(describe(chosen));
  const ratings = chosen.tools.filter(({ rating_change }) => rating_change).length;
  const definitions = countOf(chosen) - chosen.tools.filter(({ review }) => review === "rerated").length;
  const what = [definitions > 0 && plural(definitions, "definition"), ratings > 0 && plural(ratings, "new rating")]
    .filter(Boolean)
    .join(" and ");
  // A hash stands for a definition. It does not show that anyone saw the instructions or a new rating.
  const isReviewed = options.hash !== undefined && !chosen.instructions && ratings === 0;
  if (!isReviewed) await confirm(options, `Accept ${what} of the server ${server}?`);
  const reply = await api.call("POST /servers/:server/accept", {
    server,
    tools: chosen.tools.map(({ name, hash, rules_version }) => ({ name, hash, rules_version })),
    instructions: chosen.instructions?.text,
  });
  show(options, reply, () => `Accepted ${what}.`);
}

function choose(
  { declined, ...waiting }: ServerChanges,
  names: string[],
  { hash: hashes, instructions }: AcceptOptions,
): PendingChanges {
  if (names.length === 0 && !hashes && !instructions) return waiting;
  // What was declined is chosen only if it is named.
  const changes = {
    tools: [...waiting.tools, ...declined.tools],
    instructions: waiting.instructions ?? declined.instructions,
  };
  const named = names.map((name) => {
    const tool =
      changes.tools.find((each) => each.name === name) ?? changes.tools.find((each) => each.own_name === name);
    if (!tool) throw new Failure(`No tool named ${quote(name)} has a definition to review.`);
    if (hashes && !hashes.includes(tool.hash))
      throw new Failure(
        `${quote(name)} does not have that hash now, so it is not what you reviewed. Look at it again.`,
      );
    return tool;
  });
  const hashed = (hashes ?? []).map((hash) => {
    const tool = changes.tools.find((each) => each.hash === hash);
    if (tool) return tool;
    throw new Failure(
      `No definition to review has the hash ${quote(hash)}. It may have changed again, or be accepted.`,
    );
  });
  return { tools: [...new Set([...named, ...hashed])], instructions: instructions ? changes.instructions : null };
}

function describe({ tools, instructions }: PendingChanges): string[] {
  const state = (held: boolean): string => (held ? "held" : "not held");
  const toolLines = tools.flatMap((tool) => [
    `${tool.name}: ${tool.review}, ${state(tool.held)}, ${tool.category}, ${tool.severity}`,
    ...indented([
      `hash ${tool.hash}`,
      ...findingLines(tool.name, tool.findings),
      ...(tool.rating_change ? ratingLines(tool.rating_change) : []),
      ...definitionLines(tool),
    ]),
    "",
  ]);
  if (!instructions) return toolLines;
  const body = [...findingLines("instructions", instructions.findings), ...linesOf(instructions.diff)];
  return [...toolLines, `The server's instructions: ${state(instructions.held)}`, ...indented(body), ""];
}

export function ratingLines(change: RatingChange): string[] {
  const line = (side: "old" | "new"): string =>
    `${side} rating: ${change[side].category}. ${describeRating(change[side])}`;
  return [line("old"), line("new"), change.effect];
}

function definitionLines({ review, findings, diff, definition }: ToolDetail): string[] {
  if (diff !== null) return linesOf(diff);
  return review === "rerated" && findings.length === 0 ? [] : jsonLines(definition);
}

/** A new rating comes from the gateway, so it is declined only by name. */
function isServersChange({ review }: PendingChanges["tools"][number]): boolean {
  return review !== "rerated";
}

function countOf({ tools, instructions }: PendingChanges): number {
  return tools.length + (instructions ? 1 : 0);
}

function nothingToReview(server: string): string {
  return `The server ${server} has nothing to review.`;
}
