import { parseJson } from "../../json/parse.ts";
import type { JsonObject } from "../../json/value.ts";
import { readTraits } from "../../mcp/tool-definition.ts";
import { assess, combine, differInEffect, newFindings, RULES_VERSION } from "../../risk/assess.ts";
import { findPoison, findPoisonInText, type Neighbours } from "../../risk/poisoning.ts";
import { columnsOf } from "./assessments.ts";
import type { Core } from "./core.ts";
import type { Inventory } from "./inventory.ts";
import { hasNewRating, reviewOf, reviewOfInstructions, withRescannedInstructions } from "./review.ts";
import type { Server } from "./servers.ts";
import type { ToolRow } from "./tools.ts";

/** The object answers nothing else during a batch, so these keep it short. */
const BATCH = { definitions: 200, characters: 1_000_000 };

/** Each tool of a server, once for each of its two definitions that older rules rated. */
const OUTDATED = `SELECT tools.*, assessments.hash AS outdated FROM tools
  JOIN assessments ON assessments.server = tools.server AND assessments.hash IN (tools.hash, pinned_hash)
  WHERE tools.server = ? AND rules_version < ? LIMIT ?`;

type Rerated = ReturnType<Rerater["rateOne"]>;

/**
 * Rates stored definitions again after an upgrade, one batch for each run of the alarm. Progress is the version in
 * each row, so a crash loses nothing. A batch has no await between its reads and its writes, so no listing interleaves.
 */
export class Rerater {
  /** Costly to build in a large workspace, so it is kept from one batch of a server to the next. */
  private scanning: { server: string; neighbours: Neighbours } | undefined;

  constructor(
    private readonly core: Core,
    private readonly inventory: Inventory,
  ) {}

  wake(): void {
    if (this.inventory.servers.firstOutdated() !== undefined) this.core.chores.within(0);
  }

  async runBatch(): Promise<void> {
    const { servers } = this.inventory;
    const name = servers.firstOutdated();
    if (name === undefined) return;
    const batch = this.rate(name);
    await (batch.length > 0 ? this.store(name, batch) : this.finish(servers.get(name)));
    this.wake();
  }

  private rate(server: string): Rerated[] {
    const { tools } = this.inventory;
    if (this.scanning?.server !== server) this.scanning = { server, neighbours: tools.neighbours(server) };
    const rows = this.core.db.all<ToolRow & { outdated: string }>(OUTDATED, server, RULES_VERSION, BATCH.definitions);
    const batch: Rerated[] = [];
    let characters = 0;
    for (const row of rows) {
      if (characters > BATCH.characters) break;
      const text = tools.definition(row.outdated) ?? "{}";
      characters += text.length;
      batch.push(this.rateOne(row, row.outdated, parseJson(text) as JsonObject, this.scanning.neighbours));
    }
    return batch;
  }

  private rateOne(tool: ToolRow, hash: string, definition: JsonObject, neighbours: Neighbours) {
    const { assessment, pending } = this.inventory.tools.assessments.get(tool.server, hash);
    const [old, latest] = [combine(assessment, pending), assess(definition, neighbours)];
    const stored = differInEffect(old, latest)
      ? { assessment: old, pending: latest }
      : { assessment: latest, pending: null };
    // Scanned without neighbours, so that a server added later cannot get an accepted tool held by choosing its names.
    const isSuspect = stored.pending && newFindings(old.findings, findPoison(definition)).length > 0;
    const traits = readTraits(tool.own_name, definition);
    const changes: Partial<ToolRow> = {
      ...(hash === tool.hash && columnsOf(stored)),
      ...(hash === tool.hash && typeof traits !== "string" && { traits: JSON.stringify(traits) }),
      ...(hash === tool.pinned_hash && isSuspect && { is_accepted: 0 }),
    };
    return { id: tool.id, hash, stored, changes };
  }

  private store(server: string, batch: Rerated[]): Promise<void> {
    const { db } = this.core;
    // A new revision makes every Worker reload its routes, so only a batch that changes a route makes one.
    const routed = (tool: ToolRow): string => `${reviewOf(tool)} ${tool.traits} ${tool.facts}`;
    return this.core.commit(() => {
      for (const { id, hash, stored, changes } of batch) {
        this.inventory.tools.assessments.put(server, hash, stored);
        const tool = db.one<ToolRow>("SELECT * FROM tools WHERE id = ?", id) as ToolRow;
        db.put("tools", { ...tool, ...changes });
        if (routed({ ...tool, ...changes }) !== routed(tool)) this.core.bumpRevision();
      }
    });
  }

  /** Scans the server's instructions, and tells the operator once of all that waits. */
  private finish(old: Server): Promise<void> {
    const { servers, tools, notices } = this.inventory;
    const server = withRescannedInstructions(old, findPoisonInText(old.profile.instructions ?? "", "instructions"));
    const isNewlyHeld = reviewOfInstructions(server) !== reviewOfInstructions(old);
    this.scanning = undefined;
    return this.core.commit(() => {
      servers.put({ ...server, rules_version: RULES_VERSION });
      notices.add("rerating", server.name, tools.of(server.name).filter(hasNewRating), isNewlyHeld);
      if (isNewlyHeld || old.rules_version === 0) this.core.bumpRevision();
    });
  }
}
