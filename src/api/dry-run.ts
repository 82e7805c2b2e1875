// `?dry_run=true`: a change is checked and its effect is returned, and nothing is saved.
import { flag, inputOf, invalid, validate } from "../control/inputs.ts";
import type { Operation, Requester } from "../control/operation.ts";
import type { Reservation } from "../memory/reservation.ts";
import type { Effect } from "../policy/effect/effect.ts";

export const DRY_RUN = "dry_run";

export interface DryRunReply {
  dry_run: true;
  effect: Effect;
}

class Reviewed extends Error {
  constructor(readonly effect: Effect) {
    super("The dry run has ended.");
  }
}

/** A route that has no dry run refuses the parameter. To ignore it would make the change. */
export function asksForDryRun({ url }: Request, { hasDryRun }: Operation): boolean {
  const given = new URL(url).searchParams.getAll(DRY_RUN);
  const isAsked = given.some((value) => validate(inputOf({ [DRY_RUN]: flag }), { [DRY_RUN]: value })[DRY_RUN]);
  if (isAsked && !hasDryRun) throw invalid(DRY_RUN, "This route has no dry run. Nothing was changed.");
  return isAsked;
}

export async function dryRun(
  operation: Operation,
  requester: Requester,
  workspace: string | undefined,
  input: (memory: Reservation) => Promise<object>,
): Promise<DryRunReply> {
  const review = (effect: Effect): never => {
    throw new Reviewed(effect);
  };
  const ending = await operation.perform({ ...requester, review }, workspace, input).catch((error: unknown) => error);
  if (ending instanceof Reviewed) return { dry_run: true, effect: ending.effect };
  throw ending;
}
