import { DurableObject } from "cloudflare:workers";
import { toBase64 } from "../json/bytes.ts";
import { quote } from "../json/text.ts";
import { randomBytes, randomId } from "../security/digest.ts";
import { TokenMint } from "../security/tokens.ts";
import { type Act, type AuditRow, AuditTrail } from "./audit.ts";
import { Database, type Migrations } from "./database.ts";
import { type Env, registryOf, sealerOf, workspaceOf } from "./env.ts";
import { attempt, type Outcome, Rejection } from "./rejection.ts";
import type { TicketRow } from "./tickets.ts";

const MIGRATIONS: Migrations = [
  `CREATE TABLE workspaces (name TEXT PRIMARY KEY, id TEXT NOT NULL, created_at INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE audit (
     id INTEGER PRIMARY KEY, time INTEGER NOT NULL, actor TEXT NOT NULL, actor_name TEXT NOT NULL,
     action TEXT NOT NULL, target TEXT NOT NULL, details TEXT NOT NULL
   );
   CREATE TABLE tickets (
     hash TEXT PRIMARY KEY, holder TEXT NOT NULL, workspace_id TEXT, binding TEXT NOT NULL, expires_at INTEGER NOT NULL
   ) WITHOUT ROWID;`,
];

const TAG_KEY = "tag key";
const MAX_TICKETS_EACH = 100;

export interface WorkspaceEntry {
  name: string;
  id: string;
  created_at: number;
}

/** The one global object: workspace names, dashboard sessions and the tokens' tag key. Only an isolate's first call waits for it. */
export class Registry extends DurableObject<Env> {
  private readonly db = new Database(this.ctx.storage, MIGRATIONS);
  private readonly trail = new AuditTrail(this.db);

  async sealedTagKey(): Promise<string> {
    const stored = this.db.fact<string>(TAG_KEY);
    if (stored) return stored;
    const made = await (await sealerOf(this.env)).seal(toBase64(randomBytes(32)), TAG_KEY);
    if (!this.db.fact(TAG_KEY)) this.db.setFact(TAG_KEY, made);
    return this.sealedTagKey();
  }

  list(): WorkspaceEntry[] {
    return this.db.all("SELECT * FROM workspaces ORDER BY name");
  }

  find(name: string): WorkspaceEntry | undefined {
    return this.db.one("SELECT * FROM workspaces WHERE name = ?", name);
  }

  create(act: Act, name: string, origin: string): Promise<Outcome<WorkspaceEntry>> {
    return attempt(async () => {
      const taken = new Rejection("conflict", `The workspace ${quote(name)} already exists.`);
      if (this.find(name)) throw taken;
      const entry = { name, id: randomId(), created_at: Date.now() };
      // The name is listed last, so that it never points at a workspace that was not set up.
      const workspace = workspaceOf(this.env, entry.id);
      await workspace.initialize(act, { ...entry, origin });
      if (this.find(name)) {
        await workspace.abandon();
        throw taken;
      }
      this.db.put("workspaces", entry);
      this.trail.record(act, name);
      return entry;
    });
  }

  remove(act: Act, id: string): void {
    const name = this.db.value<string>("DELETE FROM workspaces WHERE id = ? RETURNING name", id);
    if (name) this.trail.record(act, name);
  }

  /** A holder's oldest tickets make way, so that signing in without end cannot fill this object. */
  addTicket(ticket: TicketRow, act?: Act): void {
    this.db.transaction(() => {
      this.db.run(
        `DELETE FROM tickets WHERE expires_at <= ?
           OR hash IN (SELECT hash FROM tickets WHERE holder = ? ORDER BY expires_at DESC LIMIT -1 OFFSET ?)`,
        Date.now(),
        ticket.holder,
        MAX_TICKETS_EACH - 1,
      );
      this.db.put("tickets", ticket);
      if (act) this.trail.record(act, "dashboard");
    });
  }

  findTicket(hash: string, spend: boolean): TicketRow | undefined {
    const ticket = this.db.one<TicketRow>("SELECT * FROM tickets WHERE hash = ? AND expires_at > ?", hash, Date.now());
    if (ticket && spend) this.db.run("DELETE FROM tickets WHERE hash = ?", hash);
    return ticket;
  }

  audit(limit: number, before?: number): AuditRow[] {
    return this.trail.page(limit, before);
  }
}

let cached: { secret: string; mint: TokenMint } | undefined;

/** Throws `SealError` if `SEALING_KEY` has been replaced. */
export async function mintOf(env: Env): Promise<TokenMint> {
  if (cached?.secret === env.SEALING_KEY) return cached.mint;
  const sealer = await sealerOf(env);
  const mint = await TokenMint.from(await sealer.open(await registryOf(env).sealedTagKey(), TAG_KEY));
  cached = { secret: env.SEALING_KEY, mint };
  return mint;
}
