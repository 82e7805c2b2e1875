import type { Journal } from "./journal.ts";

/** A map in memory whose changes go to the journal. Set a new value in place of changing one. */
export class JournaledMap<Key extends string | number, Value> {
  private readonly values = new Map<Key, Value>();
  private readonly changed = new Set<Key>();

  constructor(
    private readonly journal: Journal,
    name: string,
  ) {
    const { values, changed } = this;
    const entriesOf = (keys: Iterable<Key>): [Key, Value | null][] => {
      const entries = Array.from(keys, (key): [Key, Value | null] => [key, values.get(key) ?? null]);
      changed.clear();
      return entries;
    };
    journal.add(name, {
      changes: () => (changed.size === 0 ? [] : entriesOf(changed)),
      snapshot: () => entriesOf(values.keys()),
      replay: ([key, value]) => void (value === null ? values.delete(key) : values.set(key, value)),
      clear(): void {
        values.clear();
        changed.clear();
      },
    });
  }

  get all(): ReadonlyMap<Key, Value> {
    this.journal.load();
    return this.values;
  }

  get(key: Key): Value | undefined {
    return this.all.get(key);
  }

  set(key: Key, value: Value): void {
    this.journal.load();
    this.values.set(key, value);
    this.changed.add(key);
  }

  delete(key: Key): void {
    this.journal.load();
    if (this.values.delete(key)) this.changed.add(key);
  }

  clear(): void {
    for (const key of this.all.keys()) this.delete(key);
  }
}
