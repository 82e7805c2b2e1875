import type { Category } from "../../policy/category.ts";
import { didYouMean } from "../../policy/read/nearest.ts";
import { type Assessment, combine, newFindings } from "../../risk/assess.ts";
import { quote } from "../../text/strings.ts";
import type { AuditContext } from "../audit.ts";
import { Rejection } from "../rejection.ts";
import type { StoredAssessment } from "./assessments.ts";
import type { Core } from "./core.ts";
import type { Inventory } from "./inventory.ts";
import { categoryInForce, hasNewRating, isRedefinedAsRiskier, reviewOf, reviewOfInstructions } from "./review.ts";
import type { Server } from "./servers.ts";
import { CHARACTERS_PER_REPLY, type ToolRow } from "./tools.ts";

const MAX_AUDITED = 1000;

export interface Acceptance {
  /** With a hash, only that definition is accepted, and a new rating only if `rules_version` names it too. */
  tools: { name: string; hash?: string; rules_version?: number }[];
  /** The text that was reviewed, or `true` for whatever it is now. */
  instructions?: string | boolean;
}

interface DecidedTool {
  name: string;
  hash: string;
}

/** `rating` and `findings` are the ones in force. */
export interface StoredTool extends ToolRow, StoredAssessment, Pick<Assessment, "rating" | "findings"> {
  definition: string;
  /** Only where it differs. */
  pinnedDefinition: string | undefined;
}

/** What an operator sees of, and decides about, a server's definitions: which to accept, and where the classifier is wrong. */
export class Reviews {
  constructor(
    private readonly core: Core,
    private readonly inventory: Inventory,
  ) {}

  /** Reads the tool named `only`, or else the page of tools that follows the one with the id `after`. */
  read(server: string, { only, after = 0, unaccepted }: { only?: string; after?: number; unaccepted?: boolean }) {
    const { servers, tools } = this.inventory;
    const rows =
      only === undefined
        ? tools
            .of(servers.get(server).name)
            .filter((row) => row.id > after && (!unaccepted || reviewOf(row) || hasNewRating(row)))
        : [this.toolOf(server, only)];
    const page: StoredTool[] = [];
    let characters = 0;
    for (const row of rows) {
      if (characters > CHARACTERS_PER_REPLY) break;
      const definition = tools.definition(row.hash) ?? "{}";
      const pinnedDefinition = row.pinned_hash === row.hash ? undefined : tools.definition(row.pinned_hash);
      const stored = tools.assessments.get(server, row.hash);
      const { rating, findings } = combine(stored.assessment, stored.pending);
      page.push({ ...row, ...stored, rating, findings, definition, pinnedDefinition });
      characters += definition.length + (pinnedDefinition?.length ?? 0);
    }
    return { tools: page, isLast: page.length === rows.length };
  }

  /** Which servers have new ratings to review, and whether any definition has yet to be rated by the present rules. */
  ratingStatus(): { waiting: { server: string; count: number }[]; isRunning: boolean } {
    const { servers, tools } = this.inventory;
    return { waiting: tools.newRatings(), isRunning: servers.firstOutdated() !== undefined };
  }

  /** All or none. Returns what is now pinned. */
  accept(act: AuditContext, name: string, { tools: named, instructions = false }: Acceptance): Promise<DecidedTool[]> {
    const { servers, tools } = this.inventory;
    return this.core.commit((record) => {
      const server = servers.get(name);
      const rows = named.map((tool) => this.reviewed(name, tool));
      checkInstructions(server, instructions);
      const ratings = rows.flatMap(({ row, newRating }) => {
        const to = categoryInForce(tools.accept(row, newRating));
        return newRating ? [{ name: nameOf(row), from: categoryInForce(row), to }] : [];
      });
      tools.dropUnused(name);
      if (instructions !== false)
        servers.put({
          ...server,
          pinned_instructions: server.profile.instructions ?? null,
          declined_instructions: null,
        });
      const accepted = rows.map(({ row }) => ({ name: nameOf(row), hash: row.hash }));
      this.core.bumpRevision();
      record(act, name, {
        ...auditDetails(accepted, instructions),
        ...(ratings.length > 0 && { ratings: ratings.slice(0, MAX_AUDITED) }),
      });
      return accepted;
    });
  }

  /** All or none. What is declined is held under every policy, and awaits no review. */
  decline(act: AuditContext, name: string, { tools: named, instructions = false }: Acceptance): Promise<DecidedTool[]> {
    const { servers, tools } = this.inventory;
    return this.core.commit((record) => {
      const server = servers.get(name);
      const declined = named.map(({ name: tool, hash }) => {
        const row = this.toolOf(name, tool);
        if (hash !== undefined && hash !== row.hash) throw changedMeanwhile(tool, row, "redefined");
        if (!reviewOf(row)) {
          const advice = "To take it from agents, hide it in the policy. To keep an old rating, override the new one.";
          throw new Rejection("conflict", `The definition of ${quote(tool)} is accepted already. ${advice}`);
        }
        tools.decline(row);
        return { name: nameOf(row), hash: row.hash };
      });
      checkInstructions(server, instructions);
      if (instructions !== false) {
        if (!reviewOfInstructions(server)) throw new Rejection("conflict", "The instructions are accepted already.");
        servers.put({ ...server, declined_instructions: server.profile.instructions ?? "" });
      }
      this.core.bumpRevision();
      record(act, name, auditDetails(declined, instructions));
      return declined;
    });
  }

  /** Null returns to the classifier's rating. */
  override(
    act: AuditContext,
    server: string,
    tool: string,
    category: Category | null,
    reason: string | null,
  ): Promise<void> {
    return this.core.commit((record) => {
      const row = this.toolOf(server, tool);
      if (category && isRedefinedAsRiskier({ ...row, override_category: category })) {
        throw new Rejection(
          "conflict",
          `${quote(tool)} was redefined and now looks riskier. Accept its definition first.`,
        );
      }
      this.inventory.tools.override(row, category, reason);
      this.core.bumpRevision();
      record(act, server, { tool: row.own_name, category, reason });
    });
  }

  /** Finds a tool, and throws unless it is still what the operator saw. */
  private reviewed(
    server: string,
    { name, hash, rules_version }: Acceptance["tools"][number],
  ): { row: ToolRow; newRating: boolean } {
    const row = this.toolOf(server, name);
    const conflict = (what: string): Rejection => changedMeanwhile(name, row, what);
    if (hash !== undefined && hash !== row.hash) throw conflict("redefined");
    const { assessment, pending } = this.inventory.tools.assessments.get(server, row.hash);
    if (pending && rules_version !== undefined && rules_version !== pending.version) throw conflict("rated again");
    const isDefinitionOnly = hash !== undefined && rules_version === undefined;
    // A hash that was reviewed before the scanner found something must not lift the hold.
    if (isDefinitionOnly && reviewOf(row) && newFindings(assessment.findings, pending?.findings ?? []).length > 0)
      throw conflict("flagged by the scanner");
    return { row, newRating: hasNewRating(row) && !isDefinitionOnly };
  }

  private toolOf(server: string, name: string): ToolRow {
    const { servers, tools } = this.inventory;
    const row = tools.find(servers.get(server).name, name);
    if (row) return row;
    const hint = didYouMean(name, tools.of(server).map(nameOf));
    throw new Rejection("not_found", `The server ${quote(server)} has no tool named ${quote(name)}.${hint}`);
  }
}

function nameOf({ name, own_name }: ToolRow): string {
  return name ?? own_name;
}

function auditDetails(tools: DecidedTool[], instructions: string | boolean) {
  return { tools: tools.slice(0, MAX_AUDITED), count: tools.length, instructions: instructions !== false };
}

function changedMeanwhile(tool: string, { hash }: ToolRow, what: string): Rejection {
  return new Rejection("conflict", `${quote(tool)} was ${what} since it was reviewed. Look at it again.`, {
    tool,
    hash,
  });
}

function checkInstructions({ profile }: Server, reviewed: string | boolean): void {
  if (typeof reviewed === "string" && reviewed !== (profile.instructions ?? ""))
    throw new Rejection("conflict", "The instructions changed since they were reviewed. Look at them again.");
}
