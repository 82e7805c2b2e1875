import { type Reservation, withReservation } from "../../memory/reservation.ts";
import { MASK } from "../../security/credential-mask.ts";
import { keyedHash } from "../../security/digest.ts";
import { plural, quote } from "../../text/strings.ts";
import { isTunnelUrl } from "../../upstream/tunnel/protocol.ts";
import type { AuditContext } from "../audit.ts";
import { Rejection } from "../rejection.ts";
import { openAddress } from "../server-access.ts";
import type { Agents, AssignedAgent } from "./agents.ts";
import type { Core, Recorder } from "./core.ts";
import { withTwins } from "./dry-run.ts";
import { type Edit, Edits } from "./edits.ts";
import type { Inventory, PreparedServer, ServerInput } from "./inventory.ts";
import type { Group } from "./member-access.ts";
import type { Policies } from "./policies.ts";
import type { Route, Tools } from "./tools.ts";

/** The listings of one apply are in memory together, and travel to the Worker in one reply. */
const MAX_LISTED_CHARACTERS = 12_000_000;

/** A server's URL and headers. In a template they name variables, and hold no secret. */
export interface ServerAddress {
  url: string;
  headers: Record<string, string>;
}

type StoredTemplates = Record<string, ServerAddress & { upstreamId: string }>;

export interface ApplyStatus {
  /** Tells this workspace from any other, also from an earlier one of its name. */
  fingerprint: string;
  revision: number;
  edits: Map<string, Edit>;
  /** What the files last said of each server whose address has not changed since. */
  templates: Map<string, ServerAddress>;
}

export interface ChangeSet {
  /** The revision that the changes were worked out from. */
  revision: number;
  /** Null deletes the policy. */
  policies: [name: string, text: string | null][];
  /** A header whose value is `MASK` keeps the stored one. */
  servers: [name: string, input: ServerInput][];
  removedServers: string[];
  /** The whole list, and the names of those that change. */
  groups: { list: Group[]; changed: string[] };
  templates: [server: string, template: ServerAddress][];
  /** The keys of the items that the files then agree with. */
  items: string[];
}

/** What a change set would leave. */
export interface Preview {
  /** The servers whose tools may change. `routes` and `definitions` are theirs alone. */
  servers: string[];
  routes: Route[];
  definitions: Map<string, string | undefined>;
  signals: ReturnType<Tools["signals"]>;
  agents: AssignedAgent[];
  /** The servers that have never been listed. */
  unlisted: string[];
}

interface Prepared {
  /** Call within a transaction. */
  write: (record: Recorder) => void;
  endedTunnels: string[];
}

class Undone extends Error {
  constructor(readonly preview: Preview) {
    super("The preview has ended.");
  }
}

/** Changes servers, policies and groups in one transaction, so that no call is decided under a part of the change. */
export class Applier {
  private readonly edits: Edits;

  constructor(
    private readonly core: Core,
    private readonly inventory: Inventory,
    private readonly policies: Policies,
    private readonly agents: Agents,
  ) {
    this.edits = new Edits(core.db);
  }

  status(): ApplyStatus {
    const current = Object.entries(this.templates()).filter(
      ([name, { upstreamId }]) => this.inventory.servers.find(name)?.upstream_id === upstreamId,
    );
    return {
      fingerprint: keyedHash(this.core.identity.id)("fingerprint"),
      revision: this.edits.revision,
      edits: this.edits.newest(),
      templates: new Map(current.map(([name, { url, headers }]) => [name, { url, headers }])),
    };
  }

  /** Says what differs from the sealed address. This confirms a guess at a secret, so it is for admins alone. */
  async compareSecrets(name: string, { url, headers }: ServerAddress): Promise<{ url: boolean; headers: string[] }> {
    const server = this.inventory.servers.get(name);
    const stored = await openAddress(this.core.env, this.core.identity.id, server);
    const isKept = url === server.display_url && (url.includes(MASK) || isTunnelUrl(url));
    return {
      url: !isKept && new URL(url).href !== new URL(stored.url).href,
      headers: Object.keys(headers).filter((each) => ![MASK, stored.headers[each]].includes(headers[each])),
    };
  }

  /** Contacts only the servers in `changes.servers`, and stores nothing. */
  preview(act: AuditContext, changes: ChangeSet): Promise<Preview> {
    return this.withPrepared(act, changes, async ({ write }) => {
      const twins = withTwins(serversIn(changes), this.inventory.servers.list());
      try {
        return this.core.transaction(() => {
          write(() => undefined);
          throw new Undone(this.read(twins, changes));
        });
      } catch (error) {
        if (error instanceof Undone) return error.preview;
        throw error;
      }
    });
  }

  apply(act: AuditContext, changes: ChangeSet): Promise<void> {
    return this.withPrepared(act, changes, async ({ write, endedTunnels }) => {
      await this.core.commit((record) => {
        write(record);
        this.keepTemplates(changes);
        const marked = this.edits.markApplied(changes.items);
        if (marked.length > 0) record(act, this.core.identity.name, { items: marked });
      });
      // The policies are already in force. If KV refuses them for now, the alarm tries again.
      await this.policies.copyToKv().catch(() => undefined);
      // A tunnel may be served by someone who was an admin only through a group.
      await this.core.tunnels.recheck(
        changes.groups.changed.length > 0
          ? [...endedTunnels, ...this.core.tunnels.list().map(({ server }) => server)]
          : endedTunnels,
      );
    });
  }

  private withPrepared<T>(act: AuditContext, changes: ChangeSet, work: (prepared: Prepared) => Promise<T>): Promise<T> {
    return this.inventory.holding(serversIn(changes), () =>
      withReservation(this.core.identity.id, async (memory) => work(await this.prepare(act, changes, memory))),
    );
  }

  private async prepare(act: AuditContext, changes: ChangeSet, memory: Reservation): Promise<Prepared> {
    const as = (action: string): AuditContext => ({ actor: act.actor, action });
    const endedTunnels = changes.removedServers.filter((name) => this.core.tunnels.has(name));
    const servers: PreparedServer[] = [];
    for (const [name, input] of changes.servers) {
      const server = await this.inventory.prepare(as("server.put"), name, await this.withKept(name, input), servers);
      if (server.endsTunnel) endedTunnels.push(name);
      servers.push(server);
      memory.hold(server.size);
      if (servers.length > 1 && servers.reduce((sum, { size }) => sum + size, 0) > MAX_LISTED_CHARACTERS)
        throw new Rejection(
          "limit_reached",
          `The servers that change list more than 12 MB of tools together. Apply those before ${quote(name)} first.`,
        );
    }
    const saves: ((record: Recorder) => unknown)[] = [];
    for (const [policy, text] of changes.policies)
      saves.push(await this.policies.prepare(as(text === null ? "policy.delete" : "policy.save"), { policy, text }));

    const write = (record: Recorder): void => {
      if (this.edits.revision !== changes.revision) throw changedMeanwhile();
      for (const save of saves) save(record);
      // Removals come first, since they free the names of their tools.
      for (const name of changes.removedServers) {
        this.inventory.erase(name);
        record(as("server.delete"), name);
      }
      for (const server of servers) server.write(record);
      const { list, changed } = changes.groups;
      if (changed.length > 0) {
        this.core.db.setFact("groups", list);
        this.core.leases.markStale();
      }
      for (const name of changed) {
        const index = list.findIndex((group) => group.name === name);
        if (index === -1) record(as("group.delete"), name);
        else
          record(as("group.put"), name, { role: list[index]?.role, policy: list[index]?.policy, position: index + 1 });
      }
      for (const [name, { prefix }] of changes.servers) this.checkPrefix(name, prefix);
      for (const [policy, text] of changes.policies) if (text === null) this.checkUnused(policy);
    };
    return { write, endedTunnels };
  }

  /** A stored header is kept only for the origin that it was given for. */
  private async withKept(name: string, input: ServerInput): Promise<ServerInput> {
    const server = this.inventory.servers.find(name);
    const stored = server && (await openAddress(this.core.env, this.core.identity.id, server));
    const isSameOrigin = server && new URL(server.display_url).origin === new URL(input.url).origin;
    const kept = isSameOrigin ? stored?.headers : undefined;
    const headers = Object.entries(input.headers ?? {}).map(([header, given]) => {
      const value = given === MASK ? kept?.[header] : given;
      if (value !== undefined) return [header, value];
      throw new Rejection("invalid_input", `The server ${quote(name)} has no stored ${quote(header)} header to keep.`);
    });
    const full = Object.fromEntries(headers);
    return { ...input, headers: full, keepsSignIn: full.authorization === kept?.authorization };
  }

  /** Refuses a prefix that the gateway added to settle a clash and the files lack: the next apply would remove it. */
  private checkPrefix(name: string, wanted: string | undefined): void {
    if (wanted !== undefined && this.inventory.servers.get(name).prefix !== wanted)
      throw new Rejection(
        "conflict",
        `Another server has tools with the same names as ${quote(name)}. Give it a prefix.`,
      );
  }

  private checkUnused(policy: string): void {
    const { groups, members, settings } = this.core;
    const counts = {
      agent: this.agents.assignments().filter((agent) => agent.policy === policy).length,
      member: members.list().filter((member) => member.oauth_policy === policy).length,
      group: groups.filter((group) => group.policy === policy).length,
    };
    const users = Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? plural(count, noun) : []));
    if (settings.oauth_policy === policy) users.push("OAuth clients");
    if (users.length > 0)
      throw new Rejection(
        "conflict",
        `The policy ${policy} cannot be deleted, since it is assigned to ${users.join(" and ")}. Assign another first, or keep its file.`,
      );
  }

  private read(twinsBefore: string[], changes: ChangeSet): Preview {
    const { tools } = this.inventory;
    const all = this.inventory.servers.list();
    const servers = withTwins(twinsBefore, all);
    const routes = tools.routes(all, { only: servers });
    const listed = routes.filter(({ server }) => changes.servers.some(([name]) => name === server));
    return {
      servers,
      routes,
      definitions: new Map(listed.map(({ hash }) => [hash, tools.definitions([hash])[0]])),
      signals: tools.signals(),
      agents: this.agents.assignments(),
      unlisted: all.filter(({ listed_at }) => listed_at === null).map(({ name }) => name),
    };
  }

  private keepTemplates({ templates }: ChangeSet): void {
    const [old, given] = [new Map(Object.entries(this.templates())), new Map(templates)];
    const all = this.inventory.servers.list().flatMap(({ name, upstream_id }) => {
      const template = given.has(name) ? { ...given.get(name), upstreamId: upstream_id } : old.get(name);
      return template ? [[name, template]] : [];
    });
    this.core.db.setFact("server templates", Object.fromEntries(all));
  }

  private templates(): StoredTemplates {
    return this.core.db.fact<StoredTemplates>("server templates") ?? {};
  }
}

export function changedMeanwhile(): Rejection {
  const message = "Someone changed a server, a policy or a group after the plan was made. Plan again.";
  return new Rejection("revision_mismatch", message);
}

function serversIn({ servers, removedServers }: ChangeSet): string[] {
  return [...servers.map(([name]) => name), ...removedServers];
}
