import type { Transport } from "../../upstream/channel.ts";
import type { Address } from "../../upstream/endpoint.ts";
import { addressFor, type CredentialRef } from "../server-access.ts";
import type { Core } from "./core.ts";
import type { Credential } from "./credentials.ts";
import type { Inventory } from "./inventory.ts";
import type { Server } from "./servers.ts";
import type { Route, ToolRow } from "./tools.ts";

/** What a Worker decides from, besides the policy. */
export interface Snapshot {
  revision: number;
  name: string;
  servers: Server[];
  routes: Route[];
  credentials: CredentialRef[];
}

export interface ServerDetail {
  server: Server;
  credentials: Credential[];
  tools: (ToolRow & { takenBy: string | undefined })[];
}

export interface Contact {
  address: Address;
  transport: Transport;
}

/** The inventory as others read it. */
export class Directory {
  constructor(
    private readonly core: Core,
    private readonly inventory: Inventory,
  ) {}

  snapshot(): Snapshot {
    const { tools, credentials } = this.inventory;
    const servers = this.inventory.servers.list();
    // Tokens are handed out one at a time, as they are needed.
    const refTo = ({ id, server, holder, kind, sealed }: Credential): CredentialRef => ({
      ...{ id, server, holder, kind },
      sealed: kind === "headers" ? sealed : "",
    });
    return {
      revision: this.core.revision,
      name: this.core.identity.name,
      servers,
      routes: tools.routes(servers),
      credentials: credentials.list().map(refTo),
    };
  }

  details(only?: string): ServerDetail[] {
    const { servers, tools, credentials } = this.inventory;
    return (only === undefined ? servers.list() : [servers.get(only)]).map((server) => ({
      server,
      credentials: credentials.list(server.name),
      tools: tools.of(server.name).map((tool) => ({
        ...tool,
        takenBy: tool.name === null ? tools.holderOf(server.prefix + tool.own_name) : undefined,
      })),
    }));
  }

  /** Undefined if the server or the credential is gone, or has been replaced. */
  async contact(name: string, upstreamId: string): Promise<Contact | undefined> {
    const [id, credentialId] = upstreamId.split(".");
    const server = this.inventory.servers.find(name);
    const credential = credentialId === undefined ? undefined : this.inventory.credentials.find(credentialId);
    if (!server || server.upstream_id !== id || credential?.id !== credentialId) return undefined;
    return {
      address: await addressFor(this.core.env, this.core.identity.id, server, credential),
      transport: server.profile.transport,
    };
  }
}
