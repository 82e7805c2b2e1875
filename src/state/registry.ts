import { DurableObject } from "cloudflare:workers";
import { randomBytes, randomId, sha256 } from "../security/digest.ts";
import { TokenMint } from "../security/tokens.ts";
import { DAY_MS } from "../text/durations.ts";
import { quote } from "../text/strings.ts";
import { type AuditContext, type AuditRow, AuditTrail } from "./audit.ts";
import { Database, type Migrations } from "./database.ts";
import { type Env, type Remote, sealerOf, stub } from "./env.ts";
import { KV_LAG_MS } from "./kv.ts";
import { attempt, Rejection, type Result } from "./rejection.ts";

const MIGRATIONS: Migrations = [
  `CREATE TABLE workspaces (name TEXT PRIMARY KEY, id TEXT NOT NULL, created_at INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE audit (
     id INTEGER PRIMARY KEY, time INTEGER NOT NULL, actor TEXT NOT NULL, actor_name TEXT NOT NULL,
     action TEXT NOT NULL, target TEXT NOT NULL, details TEXT NOT NULL
   );
   CREATE TABLE tickets (
     hash TEXT PRIMARY KEY, holder TEXT NOT NULL, workspace_id TEXT, binding TEXT NOT NULL, expires_at INTEGER NOT NULL
   ) WITHOUT ROWID;
   CREATE TABLE emails (hash TEXT NOT NULL, workspace_id TEXT NOT NULL, PRIMARY KEY (hash, workspace_id)) WITHOUT ROWID;
   CREATE TABLE registrations (
     day INTEGER NOT NULL, source TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (day, source)
   ) WITHOUT ROWID;`,

  `CREATE INDEX tickets_by_holder ON tickets (holder, expires_at);
   CREATE INDEX tickets_by_expiry ON tickets (expires_at);`,

  "CREATE TABLE held_names (name TEXT PRIMARY KEY, until INTEGER NOT NULL) WITHOUT ROWID;",
];

/** Noted in place of an address by a workspace that creates members when they sign in. */
export const ANY_EMAIL = "*";

const TAG_KEY = "tag key";
const MAX_TICKETS_EACH = 100;
/** These are high because a hosted client registers for all its users from a few addresses. */
const MAX_REGISTRATIONS_A_DAY = { each: 500, all: 2000 };

export interface WorkspaceEntry {
  name: string;
  id: string;
  created_at: number;
}

/** A row of `tickets`. It holds only hashes, so reading it reveals neither the ticket nor the token. */
export interface TicketRow {
  hash: string;
  /** A member's id, or `admin`. */
  holder: string;
  workspace_id: string | null;
  /** Ties the ticket to the token that it stands for, so that it ends when that token does. */
  binding: string;
  expires_at: number;
}

/** What the Registry asks of a Workspace object. */
export interface WorkspaceSetup {
  initialize(act: AuditContext, identity: WorkspaceEntry & { origin: string }): void;
  abandon(): Promise<void>;
}

/** The one global object: workspace names, dashboard sessions and the tokens' tag key. Only an isolate's first call waits for it. */
export class Registry extends DurableObject<Env> {
  private readonly db = new Database(this.ctx.storage, MIGRATIONS);
  private readonly trail = new AuditTrail(this.db);

  async sealedTagKey(): Promise<string> {
    const stored = this.db.fact<string>(TAG_KEY);
    if (stored) return stored;
    const made = await (await sealerOf(this.env)).seal(randomBytes(32).toBase64(), TAG_KEY);
    if (!this.db.fact(TAG_KEY)) this.db.setFact(TAG_KEY, made);
    return this.sealedTagKey();
  }

  /** Moves the tag key, and with it every agent key and member token, to the current `SEALING_KEY`. */
  reseal(act: AuditContext): Promise<Result<number>> {
    return attempt(async () => {
      const resealed = await (await sealerOf(this.env)).reseal(await this.sealedTagKey(), TAG_KEY);
      if (resealed) this.db.setFact(TAG_KEY, resealed);
      this.trail.record(act, "SEALING_KEY");
      return resealed ? 1 : 0;
    });
  }

  list(): WorkspaceEntry[] {
    return this.db.all("SELECT * FROM workspaces ORDER BY name");
  }

  find(name: string): WorkspaceEntry | undefined {
    return this.db.one("SELECT * FROM workspaces WHERE name = ?", name);
  }

  create(act: AuditContext, name: string, origin: string): Promise<Result<WorkspaceEntry>> {
    return attempt(async () => {
      const taken = new Rejection("conflict", `The workspace ${quote(name)} already exists.`);
      if (this.find(name)) throw taken;
      this.checkNotHeld(name);
      const entry = { name, id: randomId(), created_at: Date.now() };
      // The name is listed last, so that it never points at a workspace that was not set up.
      const workspace = stub<WorkspaceSetup>(this.env.WORKSPACES, entry.id);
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

  remove(act: AuditContext, id: string, mustHoldName = false): void {
    const name = this.db.value<string>("DELETE FROM workspaces WHERE id = ? RETURNING name", id);
    if (name) this.trail.record(act, name);
    if (name && mustHoldName) this.db.put("held_names", { name, until: Date.now() + KV_LAG_MS });
    for (const table of ["emails", "tickets"]) this.db.run(`DELETE FROM ${table} WHERE workspace_id = ?`, id);
  }

  async noteEmail(email: string, workspaceId: string): Promise<void> {
    this.db.put("emails", { hash: await sha256(email), workspace_id: workspaceId });
  }

  /** Lists by name the workspaces that have had, or might create, a member with this address. Only they know for sure. */
  async workspacesWithEmail(email: string): Promise<WorkspaceEntry[]> {
    const query =
      "SELECT * FROM workspaces WHERE id IN (SELECT workspace_id FROM emails WHERE hash IN (?, ?)) ORDER BY name";
    return this.db.all(query, await sha256(email), await sha256(ANY_EMAIL));
  }

  /** Anyone may register an OAuth client, so each day's registrations are limited, by source and in total. */
  admitRegistration(source: string): boolean {
    const day = Math.floor(Date.now() / DAY_MS);
    this.db.run("DELETE FROM registrations WHERE day < ?", day);
    const own = this.db.value<number>("SELECT count FROM registrations WHERE day = ? AND source = ?", day, source) ?? 0;
    const all = this.db.value<number>("SELECT sum(count) FROM registrations") ?? 0;
    if (own >= MAX_REGISTRATIONS_A_DAY.each || all >= MAX_REGISTRATIONS_A_DAY.all) return false;
    this.db.put("registrations", { day, source, count: own + 1 });
    return true;
  }

  /** Deletes a holder's oldest tickets, so that repeated sign-ins cannot fill this object. */
  addTicket(ticket: TicketRow, act?: AuditContext): void {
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

  /** Audits a change to the whole gateway that another object makes. */
  record(act: AuditContext, target: string, details: object): void {
    this.trail.record(act, target, details);
  }

  audit(limit: number, before?: number): AuditRow[] {
    return this.trail.page(limit, before);
  }

  private checkNotHeld(name: string): void {
    this.db.run("DELETE FROM held_names WHERE until <= ?", Date.now());
    const until = this.db.value<number>("SELECT until FROM held_names WHERE name = ?", name);
    if (until === undefined) return;
    throw new Rejection(
      "conflict",
      `The workspace ${quote(name)} was just deleted, and KV may still serve its policy. Use another name, or try again in ${Math.ceil((until - Date.now()) / 1000)} s.`,
    );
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

export const registryOf = (env: Env): Remote<Registry> => stub(env.REGISTRY, "registry");
