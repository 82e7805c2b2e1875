// The destinations that the `flow` rule knows for every agent of a workspace, beside those that a policy trusts.
import * as z from "zod";
import { BASELINE } from "../policy/baseline.ts";
import { asHost, MAX_DESTINATION_LENGTH, readRecipient } from "../policy/flow/destination.ts";
import { Rejection } from "../state/rejection.ts";
import { type DestinationRow, MAX_REMEMBERED } from "../state/workspace/destinations.ts";
import { inputOf, iso, nothing, text } from "./inputs.ts";
import { mayAct, type WorkspaceContext, workspaceOperation } from "./operation.ts";
import { validPolicy } from "./policy-context.ts";

export interface DestinationJson extends Omit<DestinationRow, "added_at"> {
  added_at: string;
}

export const destinationList = z
  .array(
    text
      .trim()
      .min(1, "A destination cannot be empty.")
      .max(MAX_DESTINATION_LENGTH, `A destination has at most ${MAX_DESTINATION_LENGTH} characters.`),
    "Expected a list of addresses, hosts, account numbers or names.",
  )
  .max(MAX_REMEMBERED, `There are at most ${MAX_REMEMBERED} destinations.`);

export const listDestinations = workspaceOperation({
  summary: "Lists the destinations that were remembered for the flow rule, newest first.",
  role: "viewer",
  input: nothing,
  run: async ({ store }) => ({ destinations: (await store.destinations.list()).map(toJson) }),
});

export const addDestinations = workspaceOperation({
  summary: "Remembers addresses, hosts, account numbers or names. A host stands for itself alone.",
  role: "approver",
  audit: "destination.add",
  input: inputOf({ destinations: destinationList.min(1, "Give at least one destination.") }),
  async run(context, { destinations }) {
    const { act, store } = context;
    await checkMayRemember(context, "by hand");
    return { destinations: (await store.destinations.add(act, destinations.flatMap(spellingsOf), null)).map(toJson) };
  },
});

export const removeDestination = workspaceOperation({
  summary: "Forgets a destination, named by its id or its value.",
  role: "approver",
  audit: "destination.remove",
  input: inputOf({ destination: text }),
  run: ({ act, store }, { destination }) => store.destinations.remove(act, [destination, ...spellingsOf(destination)]),
});

/**
 * A remembered destination also passes the baseline's `flow` rule. So if the baseline has one, only an admin may add a
 * destination, except by an approval where that rule asks for approval.
 */
export async function checkMayRemember(context: WorkspaceContext, how: "by hand" | "with an approval"): Promise<void> {
  if (mayAct(context.operator, "admin")) return;
  const flow = (await validPolicy(context, BASELINE))?.flow;
  if (flow && (how === "by hand" || flow.action === "deny"))
    throw new Rejection(
      "forbidden",
      `The baseline has a flow rule, so only an admin can remember a destination ${how}.`,
    );
}

/** Converts what a person typed to the form in which the `flow` rule looks destinations up. */
function spellingsOf(typed: string): string[] {
  return readRecipient(typed).map(
    ({ kind, value }) => (kind === "other" && value.includes(".") && asHost(value)?.value) || value,
  );
}

function toJson(row: DestinationRow): DestinationJson {
  return { ...row, added_at: iso(row.added_at) };
}
