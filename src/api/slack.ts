// Takes the clicks on the buttons of an approval message in Slack.

import * as z from "zod";
import { withDeadline } from "../async/timing.ts";
import { decideApproval } from "../control/approvals.ts";
import type { WorkspaceName } from "../control/operation.ts";
import { memberOf } from "../control/operators.ts";
import { guardedFetch } from "../security/outbound.ts";
import { readBounded } from "../security/read-bounded.ts";
import { isSignedBySlack } from "../security/slack-signature.ts";
import { approversOf, votesOf } from "../state/agent/approvals.ts";
import type { Background, Env } from "../state/env.ts";
import { guardOf } from "../state/guard.ts";
import { escapeForChat, quoteForChat } from "../state/log/events.ts";
import { askedInSlack, readButton, type SlackButton, slackBlocks } from "../state/log/slack-message.ts";
import { registryOf } from "../state/registry.ts";
import { asRejection, Rejection, STATUS_OF } from "../state/rejection.ts";
import type { IndexedApproval } from "../state/workspace/approval-index.ts";
import { openReceiver } from "../state/workspace/receivers.ts";
import { storeOf } from "../state/workspace/store.ts";
import { workspaceOf } from "../state/workspace/workspace.ts";
import { discard } from "../upstream/endpoint.ts";

const MAX_BODY_BYTES = 256 * 1024;
const UPDATE_MS = 10_000;

const team = z.object({ id: z.string() }).nullish();

/** The part of Slack's `block_actions` payload that is read. */
const payloadSchema = z.object({
  type: z.literal("block_actions"),
  user: z.object({ id: z.string().regex(/^\w{1,30}$/), team_id: z.string().optional() }),
  team,
  enterprise: team,
  response_url: z.string(),
  actions: z.tuple([z.object({ action_id: z.string(), value: z.string().max(200) })]),
});

type Payload = z.output<typeof payloadSchema>;

/** A click that Slack is known to have sent. */
interface Click {
  payload: Payload;
  button: SlackButton;
  workspace: WorkspaceName;
  /** The origin of the webhook's URL. The update of the message is sent to no other. */
  slackOrigin: string;
}

/** Slack wants its answer within 3 s, so the decision and the update of the message follow it. */
export async function acceptSlackClick(request: Request, env: Env, background: Background): Promise<Response> {
  const click = await verifiedClick(request, env).catch(asRejection);
  if (click instanceof Rejection) {
    const { code, message } = click;
    return Response.json({ error: { code, message } }, { status: STATUS_OF[code] });
  }
  const [{ action_id: decision }] = click.payload.actions;
  if (decision === "approve" || decision === "reject") {
    const work = decide(env, new URL(request.url).origin, click, decision).then((fault) => update(env, click, fault));
    background.waitUntil(work.catch((error: unknown) => console.error("A Slack message was not updated:", error)));
  }
  return new Response(null);
}

/** The button names the webhook whose secret signs the request. Every failure looks alike, and reveals no name. */
async function verifiedClick(request: Request, env: Env): Promise<Click> {
  const bytes = await readBounded(request.body, MAX_BODY_BYTES, MAX_BODY_BYTES);
  if (!bytes) throw new Rejection("too_large", "The body is larger than the limit of 256 KiB.");
  const body = new TextDecoder().decode(bytes);
  const payload = payloadIn(body);
  const refusal = new Rejection(
    "unauthorized",
    "This is not a click on one of this gateway's buttons that Slack signed within five minutes.",
  );
  if (!payload) throw refusal;

  const button = readButton(payload.actions[0].value);
  const workspace = await registryOf(env).find(button.workspace);
  const webhook =
    workspace && (await storeOf(env, workspace.id).receivers.list()).find(({ id }) => id === button.webhook);
  if (!workspace || !webhook) throw refusal;
  const { url, slackSecret } = await openReceiver(env, workspace.id, webhook);
  if (!slackSecret || !(await isSignedBySlack(slackSecret, request.headers, body, Date.now()))) throw refusal;
  return { payload, button, workspace, slackOrigin: new URL(url).origin };
}

function payloadIn(body: string): Payload | undefined {
  try {
    return payloadSchema.parse(JSON.parse(new URLSearchParams(body).get("payload") ?? ""));
  } catch {
    return undefined;
  }
}

/** Returns why the click was not taken, if it was not. */
async function decide(
  env: Env,
  origin: string,
  { payload, button, workspace }: Click,
  decision: string,
): Promise<string | undefined> {
  const { user, team, enterprise } = payload;
  let who = `the Slack user ${user.id}`;
  try {
    // In a shared channel, someone of another company can click too.
    if (!enterprise && team && (user.team_id ?? team.id) !== team.id)
      throw new Rejection("forbidden", "They belong to another Slack workspace.");
    const id = await workspaceOf(env, workspace.id).memberWithSlackUser(user.id);
    if (id === undefined)
      throw new Rejection(
        "forbidden",
        `No member has this Slack ID. An admin can add it: wicket member set NAME --slack-user ${user.id}`,
      );
    const operator = await memberOf(env, workspace.id, id);
    if (!operator)
      throw new Rejection("forbidden", "Their access to the workspace has ended, or they have to sign in again.");
    who = quoteForChat(operator.name);
    const input = { approval: button.approval, decision, note: "Decided in Slack." };
    await decideApproval.perform({ env, operator, origin }, workspace.name, input);
    return undefined;
  } catch (error) {
    return `The click of ${who} was not taken. ${escapeForChat(asRejection(error).message, 400)}`;
  }
}

/** Updates the Slack message to the request's present state, which may include later decisions. */
async function update(
  env: Env,
  { payload, button, workspace, slackOrigin }: Click,
  fault: string | undefined,
): Promise<void> {
  if (URL.parse(payload.response_url)?.origin !== slackOrigin)
    throw new Error("Its response_url is not at the webhook's origin.");
  const store = storeOf(env, workspace.id);
  const [approval, { origin }] = await Promise.all([store.approvals.find(button.approval), store.workspace.overview()]);
  let message: object = { text: "This request for approval no longer exists." };
  if (approval) {
    const url = `${origin}/w/${workspace.name}/approvals/${approval.id}`;
    const request = { ...button, agentName: approval.agent_name, tool: approval.tool, url };
    const lines = [stateOf(approval), fault].filter((line) => line !== undefined);
    message = {
      text: [askedInSlack(request), ...lines].join(" "),
      blocks: slackBlocks(request, approval.status === "pending", lines),
    };
  }
  const body = JSON.stringify({ replace_original: true, mrkdwn: false, ...message });
  const init = { method: "POST", headers: { "content-type": "application/json" }, body };
  const response = await withDeadline(UPDATE_MS, (signal) =>
    guardedFetch(payload.response_url, { ...init, signal }, guardOf(env)),
  );
  await discard(response);
  if (!response.ok) throw new Error(`Slack answered HTTP ${response.status}.`);
}

function stateOf(approval: IndexedApproval): string | undefined {
  const { status, decided_by_name } = approval;
  const votes = votesOf(approval);
  const approvers = votes.map(({ name }) => quoteForChat(name)).join(", ");
  if (status === "pending")
    return approvers
      ? `Approved so far by ${approvers}: ${votes.length} of ${approversOf(approval).count}.`
      : undefined;
  if (status === "rejected") return `Rejected by ${quoteForChat(decided_by_name ?? "")}.`;
  return status === "expired" ? "It has expired, and the call was not made." : `Approved by ${approvers}.`;
}
