import type { FlowFacts, Gravity } from "../policy/flow/facts.ts";
import type { Rating } from "./classify.ts";
import type { Signal } from "./signals.ts";

/** The signal behind each reason for which a call is grave. */
const GRAVE = {
  money: "moves_money",
  irreversible: "irreversible",
  code: "runs_code",
  access: "changes_access",
} as const satisfies Partial<Record<Gravity, Signal>>;

/** Facts follow from signals alone, so a record's evidence shows the reason for each. */
export function factsOf({ signals }: Pick<Rating, "signals">): FlowFacts {
  const has = (signal: Signal): boolean => signals.includes(signal);
  const grave = (Object.keys(GRAVE) as (keyof typeof GRAVE)[])
    .filter((reason) => has(GRAVE[reason]))
    .map((reason) => (reason === "access" && has("shares") ? "sharing" : reason));
  return {
    ...((has("reaches_hosts") || has("may_change")) && { sends: true }),
    ...(grave.length > 0 && { grave }),
    // Assume outside text when in doubt: wrongly trusting it makes an attacker's address known, while wrongly doubting
    // it costs one approval.
    ...(!has("own_records") && { outside_text: true }),
  };
}
