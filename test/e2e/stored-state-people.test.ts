// What a company's workspace has stored since 0.2.0: its baseline, groups, members and their credentials and votes.
import { createHmac } from "node:crypto";
import { beforeAll, describe, expect, test } from "vitest";
import { archivesSince, openState, ruleOf } from "../fixtures/stored-state/open.ts";
import { visitor } from "../support/oauth.ts";
import { eventually } from "../support/workspace.ts";

// In this order: the first reads what the others go on to change.
describe.each(archivesSince("0.2.0"))("%s", (archive) => {
  let opened;
  let space;
  beforeAll(async () => {
    opened = await openState(archive);
    space = opened.part("people");
    return opened.close;
  });

  test("the API gives the same baseline, groups, sign-on, members, agents, votes and audit trail", () =>
    space.expectSameReplies());

  test("the baseline binds every policy, and its budget has exactly two calls left", async () => {
    for (const name of ["agent", "ada"])
      expect(await ruleOf(await space.clientOf(name), "wipe")).toBe("baseline:/tools/wipe/action");
    const client = await space.clientOf("agent");
    const rules = [];
    for (let count = 0; count < 3; count++) rules.push(await ruleOf(client, "page"));
    expect(rules).toEqual(["allowed", "allowed", "baseline:/tools/page/limits/0"]);
  });

  test("a group gives its policy, unless the member has their own, and conditions see an agent's groups", async () => {
    const deploy = async (name) => ruleOf(await space.clientOf(name), "deploy");
    expect(await Promise.all(["ada", "kim", "guest", "oncall", "agent"].map(deploy))).toEqual([
      ...["(default deny)", "(default deny)", "allowed"],
      ...["allowed", "/tools/deploy/require/0"],
    ]);
  });

  test("each personal credential reaches the server, and nobody falls back to the shared one", async () => {
    const outcomes = [];
    for (const name of ["ada", "oncall", "kim"]) outcomes.push(await (await space.clientOf(name)).outcome("my_notes"));
    expect(outcomes).toEqual(["allowed", "allowed", "unavailable"]);
    const calls = opened.server.calls.filter(({ url }) => url === "/notes");
    expect(calls.map(({ headers }) => headers["x-token"])).toEqual(["adas-token", "oncalls-token"]);
  });

  test("a member sees their own account and their old call", async () => {
    const own = (path) => space.must("GET", `/me${path}`, undefined, space.tokens.ada);
    expect(await own("/accounts/notes")).toMatchObject({ status: "connected", method: "token" });
    expect((await own("/calls")).calls.at(-1)).toMatchObject({ tool: "my_notes", status: "ok" });
  });

  test("the first vote stands, only the group may give the second, and the old button in Slack gives it", async () => {
    const { approval_id, tokens, slack } = space;
    const vote = async (token) =>
      (await space.api("POST", `/approvals/${approval_id}`, { decision: "approve" }, token)).status;
    expect([await vote(tokens.ann), await vote(tokens.cy)]).toEqual([409, 403]);
    const client = await space.clientOf("agent");
    expect(await client.outcome("pay", { amount: 5 })).toBe("approval_pending");

    const payload = {
      ...{ type: "block_actions", team: { id: "T1" }, user: { id: slack.user, team_id: "T1" } },
      response_url: `${opened.facts.server.origin}/hook/slack/update`,
      actions: [{ type: "button", action_id: "approve", value: slack.button }],
    };
    const body = String(new URLSearchParams({ payload: JSON.stringify(payload) }));
    const timestamp = String(Math.floor(opened.now() / 1000));
    const signature = createHmac("sha256", slack.secret).update(`v0:${timestamp}:${body}`).digest("hex");
    const headers = { "x-slack-request-timestamp": timestamp, "x-slack-signature": `v0=${signature}` };
    expect((await fetch(`${opened.gateway.url}/api/slack`, { method: "POST", headers, body })).status).toBe(200);
    await eventually(async () =>
      expect((await space.must("GET", `/approvals/${approval_id}`)).status).toBe("approved"),
    );
    expect(await client.outcome("pay", { amount: 5 })).toBe("allowed");

    // The log still knows which rows waited for it.
    await eventually(async () => {
      const { calls } = await space.must("GET", "/calls?tool=pay");
      expect(calls.map(({ superseded = false }) => superseded)).toEqual([false, true, true]);
    });
  });

  test("single sign-on finds its member, ignores an older token, and creates a newcomer in a listed group", async () => {
    const { email, signedInAt } = space.kim;
    async function groupsAfter(address, groups, time) {
      await visitor(await opened.server.vouchFor(address, groups, time)).open(`${opened.gateway.url}/w/${space.id}/me`);
      const { members } = await space.must("GET", "/members");
      return members.filter((member) => member.email === address).map((member) => member.groups);
    }
    expect(await groupsAfter(email, ["finance"], signedInAt - 1000)).toEqual([["staff"]]);
    expect(await groupsAfter(email, ["finance"], opened.now())).toEqual([["finance"]]);
    expect(await groupsAfter("lee@example.com", ["staff"], opened.now())).toEqual([["staff"]]);
    expect(await groupsAfter("max@example.com", ["sales"], opened.now())).toEqual([]);
  });

  test("a dashboard session goes on, and a link to the dashboard works once", async () => {
    const open = (path, headers) => fetch(opened.gateway.url + path, { headers, redirect: "manual" });
    const { cookie, link } = space.dashboard;
    const members = `/w/${space.id}/members`;
    expect([(await open(members, { cookie })).status, (await open(members)).status]).toEqual([200, 303]);
    const { pathname, search } = new URL(link);
    const follow = async () => (await open(pathname + search)).headers.get("location");
    expect([await follow(), await follow()]).toEqual(["/", "/sign-in?spent"]);
  });
});
