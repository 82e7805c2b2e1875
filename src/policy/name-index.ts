import { Glob } from "./glob.ts";

interface Globbed<T> {
  glob: Glob;
  values: T[];
  position: number;
}

/** Values by name or glob. A look-up tries only the globs that start or end as the name does, and those like `*a*`. */
export class NameIndex<T> {
  readonly exact = new Map<string, T[]>();
  readonly globs: Globbed<T>[] = [];
  private readonly byHead = new Anchors<Globbed<T>>("head");
  private readonly byTail = new Anchors<Globbed<T>>("tail");

  constructor(pairs: Iterable<[string, T[]]>) {
    for (const [name, values] of pairs) {
      if (name.includes("*")) this.addGlob(new Glob(name), values);
      else append(this.exact, name, values);
    }
  }

  /** The values of the exact name, then those of each matching glob in the order written. */
  lookUp(name: string): T[] {
    const exact = this.exact.get(name) ?? [];
    if (this.globs.length === 0) return exact;
    const matching = [...this.byHead.sharedWith(name), ...this.byTail.sharedWith(name)]
      .filter(({ glob }) => glob.matches(name))
      .sort((a, b) => a.position - b.position);
    return [...exact, ...matching.flatMap(({ values }) => values)];
  }

  /** The most globs that one look-up can try. */
  get lookUpCost(): number {
    return this.byHead.mostShared + this.byTail.mostShared;
  }

  private addGlob(glob: Glob, values: T[]): void {
    const globbed = { glob, values, position: this.globs.length };
    const { head, tail = "" } = glob;
    this.globs.push(globbed);
    if (head.length >= tail.length) this.byHead.add(head, globbed);
    else this.byTail.add(tail, globbed);
  }
}

/** Items by the text that a name must have at one end. */
class Anchors<T> {
  private readonly items = new Map<string, T[]>();
  /** For each length of anchor, the most items that share one. */
  private readonly largest = new Map<number, number>();

  constructor(private readonly end: "head" | "tail") {}

  add(anchor: string, item: T): void {
    const count = append(this.items, anchor, [item]);
    this.largest.set(anchor.length, Math.max(count, this.largest.get(anchor.length) ?? 0));
  }

  sharedWith(name: string): T[] {
    const lengths = [...this.largest.keys()].filter((length) => length <= name.length);
    const endOf = (length: number): string =>
      this.end === "head" ? name.slice(0, length) : name.slice(name.length - length);
    return ([] as T[]).concat(...lengths.map((length) => this.items.get(endOf(length)) ?? []));
  }

  get mostShared(): number {
    return this.largest.values().reduce((sum, count) => sum + count, 0);
  }
}

function append<T>(lists: Map<string, T[]>, key: string, items: T[]): number {
  const list = lists.get(key) ?? [];
  lists.set(key, list);
  for (const item of items) list.push(item);
  return list.length;
}
