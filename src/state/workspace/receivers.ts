import { quote } from "../../text/strings.ts";
import type { AuditContext } from "../audit.ts";
import { type Env, openJson, sealJson } from "../env.ts";
import { found, Rejection } from "../rejection.ts";
import type { EventType } from "../webhook-event.ts";
import type { Core } from "./core.ts";

const MAX_WEBHOOKS = 20;

/** A destination for the workspace's events: a webhook, or the OpenTelemetry collector. */
export interface Receiver {
  id: string;
  kind: "webhook" | "otlp";
  name: string | null;
  display_url: string;
  /** Set if requests for approval go out with Slack's buttons. */
  slack_buttons: 0 | 1;
  /** Null takes every type, also those that later releases add. */
  events: EventType[] | null;
  sealed: string;
  created_at: number;
}

/** Sealed at rest. A Slack webhook's URL is itself the credential. */
export interface ReceiverSecrets {
  url: string;
  headers: Record<string, string>;
  signingSecret?: string;
  /** With it, Slack signs each click on a button. */
  slackSecret?: string;
}

export function receiverContext(workspaceId: string, id: string): string {
  return `receiver:${workspaceId}:${id}`;
}

export function sealReceiver(env: Env, workspaceId: string, id: string, secrets: ReceiverSecrets): Promise<string> {
  return sealJson(env, secrets, receiverContext(workspaceId, id));
}

export function openReceiver(env: Env, workspaceId: string, { id, sealed }: Receiver): Promise<ReceiverSecrets> {
  return openJson(env, sealed, receiverContext(workspaceId, id));
}

export class Receivers {
  constructor(private readonly core: Core) {}

  list(): Receiver[] {
    return this.core.db
      .all<Omit<Receiver, "events"> & { events: string }>("SELECT * FROM receivers ORDER BY created_at, id")
      .map((row) => ({ ...row, events: JSON.parse(row.events) }));
  }

  /** `replaces` is the sealed part of the one that was read, if this was made from it. */
  async put(act: AuditContext, receiver: Receiver, replaces: string | undefined): Promise<void> {
    await this.core.commitForLog((record) => {
      const all = this.list();
      if (all.find(({ id }) => id === receiver.id)?.sealed !== replaces)
        throw new Rejection("conflict", "It was changed or removed meanwhile. Look at it again.");
      const others = all.filter(({ id, kind }) => kind === receiver.kind && id !== receiver.id);
      if (others.length >= MAX_WEBHOOKS)
        throw new Rejection("limit_reached", `A workspace has at most ${MAX_WEBHOOKS} webhooks.`);
      this.core.db.put("receivers", { ...receiver, events: JSON.stringify(receiver.events) });
      const { id, name, display_url: url, events, slack_buttons } = receiver;
      record(act, id, { url, events, name: name ?? undefined, slack_buttons: slack_buttons === 1 || undefined });
    });
  }

  async remove(act: AuditContext, kind: Receiver["kind"], id: string): Promise<void> {
    await this.core.commitForLog((record) => {
      const removed = this.core.db.one("DELETE FROM receivers WHERE id = ? AND kind = ? RETURNING id", id, kind);
      found(removed, `${kind} receiver ${quote(id)}`);
      record(act, id);
    });
  }
}
