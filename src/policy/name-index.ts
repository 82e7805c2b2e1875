import { Glob } from "./glob.ts";
import type { StepBudget } from "./step-budget.ts";

const FRAGMENT_LENGTH = 6;
/** Up to this many globs, trying each is quicker than cutting the name into fragments. */
const FEW_GLOBS = 16;
const STEPS_PER_TRY = 8;

interface Globbed<T> {
  glob: Glob;
  values: T[];
  position: number;
}

/**
 * Values by name or glob. Each glob is filed under one fragment of its text, which a name must contain to match it, so a
 * look-up tries few of them however many there are.
 */
export class NameIndex<T> {
  readonly exact = new Map<string, T[]>();
  readonly globs: Globbed<T>[] = [];
  private readonly byFragment = new Map<string, Globbed<T>[]>();
  private readonly fragmentLengths = new Set<number>();

  constructor(pairs: Iterable<[string, T[]]>) {
    for (const [name, values] of pairs) {
      if (name.includes("*")) this.addGlob({ glob: new Glob(name), values, position: this.globs.length });
      else if (!this.exact.has(name)) this.exact.set(name, values);
    }
  }

  /** The values of the exact name, then those of each matching glob in the order written. */
  lookUp(name: string, steps?: StepBudget): T[] {
    const candidates = this.globs.length <= FEW_GLOBS ? this.globs : this.candidatesFor(name, steps);
    steps?.spend(candidates.length * STEPS_PER_TRY);
    const matching = candidates.filter(({ glob }) => glob.matches(name)).sort((a, b) => a.position - b.position);
    return [...(this.exact.get(name) ?? []), ...matching.flatMap(({ values }) => values)];
  }

  private candidatesFor(name: string, steps: StepBudget | undefined): Globbed<T>[] {
    steps?.spend(name.length * this.fragmentLengths.size * STEPS_PER_TRY);
    const shelves = new Set<Globbed<T>[]>();
    for (const length of this.fragmentLengths) {
      for (let at = 0; at + length <= name.length; at++) {
        const shelf = this.byFragment.get(name.slice(at, at + length));
        if (shelf) shelves.add(shelf);
      }
    }
    return [...shelves].flat();
  }

  /** Under its least used fragment, so that globs which share most of their text still end up apart. */
  private addGlob(globbed: Globbed<T>): void {
    const load = (fragment: string): number => this.byFragment.get(fragment)?.length ?? 0;
    const [first = "", ...others] = fragmentsOf(globbed.glob);
    const fragment = others.reduce((best, each) => (load(each) < load(best) ? each : best), first);
    const shelf = this.byFragment.get(fragment);
    // Most fragments have one glob. An array literal takes one slot, where a push to an empty array reserves 17.
    if (shelf) shelf.push(globbed);
    else this.byFragment.set(fragment, [globbed]);
    this.fragmentLengths.add(fragment.length);
    this.globs.push(globbed);
  }
}

function fragmentsOf({ source }: Glob): string[] {
  const parts = source.slice(0, 256).split("*").filter(Boolean);
  return parts.flatMap((part) =>
    Array.from({ length: Math.max(part.length - FRAGMENT_LENGTH, 0) + 1 }, (_, at) =>
      part.slice(at, at + FRAGMENT_LENGTH),
    ),
  );
}
