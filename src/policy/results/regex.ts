import { MatcherInput, RE2JS, RE2Set } from "re2js";
import { formatNumber, quote } from "../../text/strings.ts";
import type { Pattern } from "../pattern.ts";
import { MASK } from "../secrets.ts";
import { STEPS_PER_CALL, type StepBudget, Unjudgeable } from "../step-budget.ts";
import type { Finder } from "./spans.ts";

const STEPS_PER_SEARCH = 20;
const STEPS_PER_THREAD = 2;

type Search = (text: string, from: number) => number[] | null;

/** Finds the matches of a policy's regex. `Pattern` says quickly whether there is one, but not where. */
export function regexFinder(pattern: Pattern, steps: StepBudget): Finder {
  let search: Search | undefined;
  return (text, from) => {
    try {
      if (from === 0 && !pattern.isFoundIn(text, steps)) return undefined;
      search ??= meteredSearch(pattern.source, steps);
      for (let at = from; at < text.length; ) {
        const [start, end] = search(text, at) ?? [];
        if (start === undefined || end === undefined) break;
        if (end > start) return { start, end, mask: MASK };
        at = end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
      }
      return undefined;
    } catch (error) {
      if (!(error instanceof Unjudgeable)) throw error;
      const limit = formatNumber(STEPS_PER_CALL);
      throw new Unjudgeable(`searching it for ${quote(pattern.source)} takes more than the limit of ${limit} steps`);
    }
  };
}

/**
 * One search is linear, but finding every match of `a*b|a` is quadratic, so each character pays for its threads. Like
 * `Pattern`, this reaches below the documented surface of re2js, and avoids the cubic time of `RE2JS.compile`.
 */
function meteredSearch(source: string, steps: StepBudget): Search {
  const set = new RE2Set();
  set.add(source);
  set.compile();
  const prefix = String(set.prog.prefix()[1]);
  const engine = RE2JS.compile("").re2();
  Object.assign(engine, set.dummyRe2, { prefix, prefixRune: prefix.codePointAt(0) ?? 0 });
  engine.executeEngine = engine.doExecuteNFA;
  const search: Search = (text, from) => {
    steps.spend(STEPS_PER_SEARCH);
    return engine.matchMachineInput(MatcherInput.utf16(text), from, text.length, RE2Set.UNANCHORED, 1)[1];
  };

  // The first search makes the machine that all later ones use.
  search("", 0);
  const [machine] = engine.machinePool;
  const { step } = machine;
  machine.step = (...args: [threads: { size: number }, ...unknown[]]): void => {
    steps.spend(STEPS_PER_THREAD * args[0].size);
    step.apply(machine, args);
  };
  return search;
}
