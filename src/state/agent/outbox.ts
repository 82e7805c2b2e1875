import { inGroups } from "../../text/groups.ts";
import type { CallPatch, StoredCall } from "../call-row.ts";
import type { Database } from "../database.ts";
import type { Journal } from "./journal.ts";
import { JournaledMap } from "./journaled-map.ts";

const BLOCK_CHARACTERS = 500_000;

export interface Shipment {
  /** A JSON list of rows and patches. */
  changes: string;
  isLast: boolean;
  /** Harmless if repeated. */
  acknowledge(): void;
}

/** How much the table holds. */
interface Stored {
  blocks: number;
  calls: number;
}

/** What the Log object has yet to be told. It waits in memory, and in the `outbox` table only while the log is behind. */
export class Outbox {
  private readonly rows: JournaledMap<number, StoredCall>;
  private readonly patches: JournaledMap<number, CallPatch>;
  private knownStored: Stored | undefined;

  constructor(
    private readonly db: Database,
    journal: Journal,
  ) {
    this.rows = new JournaledMap(journal, "row");
    this.patches = new JournaledMap(journal, "patch");
    db.whenUndone(() => {
      this.knownStored = undefined;
    });
  }

  /** In calls. */
  get size(): number {
    return this.rows.all.size + this.stored.calls;
  }

  get isEmpty(): boolean {
    return this.rows.all.size + this.patches.all.size + this.stored.blocks === 0;
  }

  add(row: StoredCall): void {
    this.rows.set(row.seq, row);
  }

  patch(patch: CallPatch): void {
    this.patches.set(patch.seq, { ...this.patches.get(patch.seq), ...patch });
  }

  /** The oldest changes first, so that no patch overtakes its row. */
  next(): Shipment | undefined {
    const block = this.oldestBlock();
    if (block) {
      const acknowledge = (): void => {
        this.db.run("DELETE FROM outbox WHERE id = ? AND changes = ?", block.id, block.changes);
        this.knownStored = undefined;
      };
      return { changes: block.changes, isLast: false, acknowledge };
    }
    const [rows, patches] = [new Map(this.rows.all), new Map(this.patches.all)];
    if (rows.size + patches.size === 0) return undefined;
    const acknowledge = (): void => {
      for (const seq of rows.keys()) this.rows.delete(seq);
      for (const [seq, patch] of patches) {
        // The log ignores a pending row that it has already, and with it what was amended in that row.
        const mayBeIgnored = !patch.status && rows.has(seq);
        // One that was replaced while the shipment travelled has more to tell.
        if (!mayBeIgnored && this.patches.get(seq) === patch) this.patches.delete(seq);
      }
    };
    return { changes: JSON.stringify(this.changes()), isLast: true, acknowledge };
  }

  /** Moves what waits in memory to the table. Call it in the transaction of a checkpoint. */
  spill(): void {
    const texts = this.changes().map((change) => JSON.stringify(change));
    let rowsLeft = this.rows.all.size;
    for (const block of inGroups(texts, BLOCK_CHARACTERS, ({ length }) => length + 1)) {
      const count = Math.min(block.length, rowsLeft);
      this.db.run("INSERT INTO outbox (count, changes) VALUES (?, ?)", count, `[${block}]`);
      rowsLeft -= count;
    }
    this.rows.clear();
    this.patches.clear();
    this.knownStored = undefined;
  }

  /** The rows, each with its patch, and then the patches of rows that have left. */
  private changes(): (StoredCall | CallPatch)[] {
    const [rows, patches] = [this.rows.all, this.patches.all];
    return [
      ...Array.from(rows.values(), (row) => Object.assign({}, row, patches.get(row.seq))),
      ...[...patches.values()].filter(({ seq }) => !rows.has(seq)),
    ];
  }

  private get stored(): Stored {
    this.knownStored ??= this.db.one<Stored>("SELECT count(*) AS blocks, total(count) AS calls FROM outbox");
    return this.knownStored ?? { blocks: 0, calls: 0 };
  }

  private oldestBlock(): { id: number; changes: string } | undefined {
    return this.stored.blocks > 0 ? this.db.one("SELECT id, changes FROM outbox ORDER BY id LIMIT 1") : undefined;
  }
}
