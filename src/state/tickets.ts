import { randomId, sha256 } from "../security/digest.ts";
import { SealError } from "../security/sealing.ts";
import { HOUR_MS, MINUTE_MS } from "../text/durations.ts";
import { type Env, sealerOf } from "./env.ts";
import { registryOf, type TicketRow } from "./registry.ts";

const LIFETIME_MS = { session: 12 * HOUR_MS, link: 15 * MINUTE_MS };

/** A dashboard session, or a link that starts one. */
export type TicketKind = keyof typeof LIFETIME_MS;

export interface TicketHolder {
  id: string;
  workspace?: { id: string };
  credential: string;
}

export interface OpenedTicket extends TicketRow {
  secret: string;
}

/** A ticket is a sealed random number, so a made-up one wakes no object. Store its row to make it valid. */
export async function makeTicket(
  env: Env,
  kind: TicketKind,
  { id, workspace, credential }: TicketHolder,
): Promise<{ ticket: string; row: TicketRow }> {
  const secret = randomId(16);
  const row = {
    hash: await sha256(secret),
    holder: id,
    workspace_id: workspace?.id ?? null,
    binding: await bindingOf(secret, credential),
    expires_at: Date.now() + LIFETIME_MS[kind],
  };
  return { ticket: await (await sealerOf(env)).seal(secret, contextOf(kind)), row };
}

/** With `spend`, the ticket is deleted as it is opened, so it works only once. */
export async function openTicket(
  env: Env,
  kind: TicketKind,
  ticket: string,
  { spend = false } = {},
): Promise<OpenedTicket | undefined> {
  try {
    const secret = await (await sealerOf(env)).open(ticket, contextOf(kind));
    const row = await registryOf(env).findTicket(await sha256(secret), spend);
    return row && { ...row, secret };
  } catch (error) {
    if (error instanceof SealError) return undefined;
    throw error;
  }
}

export function bindingOf(secret: string, credential: string): Promise<string> {
  return sha256(`${secret}:${credential}`);
}

function contextOf(kind: TicketKind): string {
  return `dashboard ${kind}`;
}
