import { RE2JS } from "re2js";
import { clip, messageOf, visible } from "../../json/text.ts";
import { type Effort, Unjudgeable } from "../effort.ts";
import { Pattern } from "../pattern.ts";

const STEPS_PER_CHARACTER = 100;

/**
 * A JSON Schema `pattern`, run on RE2. RE2 has no lookahead, but those at the very start of a pattern are common (zod's
 * e-mail pattern has two) and are just further patterns that must or must not match there.
 */
export class EcmaPattern {
  private readonly parts: { pattern: Pattern; wanted: boolean }[] = [];

  /** The pattern, or why RE2 cannot run it. Throws `Unjudgeable` if the effort runs out. */
  static compile(source: string, effort: Effort): EcmaPattern | string {
    effort.spend(source.length * STEPS_PER_CHARACTER);
    try {
      return new EcmaPattern(source, effort);
    } catch (error) {
      if (error instanceof Unjudgeable) throw error;
      return visible(clip(messageOf(error), 200));
    }
  }

  private constructor(source: string, effort: Effort) {
    let rest = source;
    while (/^\^\(\?[=!]/.test(rest) && !outermost(rest).some((at) => rest[at] === "|")) {
      const end = outermost(rest).find((at) => rest[at] === ")");
      if (end === undefined) break;
      this.add(`^(?:${rest.slice(4, end)})`, rest[3] === "=", effort);
      rest = `^${rest.slice(end + 1)}`;
    }
    this.add(rest, true, effort);
  }

  get size(): number {
    return this.parts.reduce((sum, { pattern }) => sum + pattern.size, 0);
  }

  isFoundIn(text: string, effort: Effort): boolean {
    return this.parts.every(({ pattern, wanted }) => pattern.isFoundIn(text, effort) === wanted);
  }

  private add(source: string, wanted: boolean, effort: Effort): void {
    if (this.parts.length > 8) throw new Error("it has too many lookaheads");
    this.parts.push({ pattern: new Pattern(RE2JS.translateRegExp(source), effort), wanted });
  }
}

/** The positions of the characters that stand outside every group and class, closing brackets included. */
function outermost(source: string): number[] {
  const positions: number[] = [];
  let depth = 0;
  let inClass = false;
  for (let at = 0; at < source.length; at++) {
    const character = source[at];
    if (character === "\\") at++;
    else if (inClass) inClass = character !== "]";
    else if (character === "[") inClass = true;
    else if (character === "(") depth++;
    else if ((character === ")" ? --depth : depth) === 0) positions.push(at);
  }
  return positions;
}
