import { RE2JS } from "re2js";

/** An argument that a rule cannot judge. It refuses the call wherever the rule stands. */
export class Unjudgeable extends Error {}

/** A step is about one pattern instruction tried on one character. */
export const STEPS_PER_CALL = 100_000_000;

/**
 * The work that judging one call may take. RE2 is linear in the input, but a large pattern times a large argument can
 * still take minutes. Steps are counted because a Worker's clock stands still while it computes.
 */
export class Effort {
  spent = 0;

  constructor(private readonly steps = STEPS_PER_CALL) {}

  /** Call it before the work. What is refused is not counted. */
  spend(steps: number): void {
    if (this.spent + steps > this.steps)
      throw new Unjudgeable("the arguments are too large to check against this rule");
    this.spent += steps;
  }
}

const MAX_PATTERN_LENGTH = 8192;
const MAX_PROGRAM_SIZE = 20_000;

/** A regular expression that someone else wrote. */
export class Pattern {
  readonly size: number;
  private readonly compiled: RE2JS;

  /** Throws if it is not RE2 syntax, or is too large. */
  constructor(readonly source: string) {
    if (source.length > MAX_PATTERN_LENGTH) throw new Error(`it is longer than ${MAX_PATTERN_LENGTH} characters`);
    this.compiled = RE2JS.compile(source);
    this.size = this.compiled.programSize();
    if (this.size > MAX_PROGRAM_SIZE) throw new Error("its repetitions make it too large");
  }

  isFoundIn(text: string, effort: Effort): boolean {
    effort.spend(this.size * (text.length + 1));
    return this.compiled.test(text);
  }
}
