import { expect, test } from "vitest";
import { newWorkspace, times } from "../support/workspace.ts";
import { furnishedWorkspace, MARKUP } from "./furnished.ts";
import { crawl, newMember, signedIn, visitor } from "./visitor.ts";

/** Each role may also do what those before it may. */
const ACTIONS = {
  viewer: ["sign-out", "review", "try"],
  approver: ["approve", "reject", "add"],
  editor: [
    "treat",
    "tool-search",
    "add-condition",
    "rate",
    "accept",
    "decline",
    "refresh",
    "apply",
    "rollback",
    "create",
    "delete",
  ],
};

test("names and descriptions that are HTML stay text on every page, with nothing invisible in them", async () => {
  const { space } = await furnishedWorkspace();
  const pages = await crawl(await signedIn(), space);
  expect(pages.size).toBeGreaterThanOrEqual(22);
  for (const [path, { status, html }] of pages) {
    expect(status, path).toBe(200);
    expect(html, path).not.toMatch(/<img src=x| style=| on[a-z]+="|<script>/);
    // A text area must hold the policy as it is, and an attribute what a form sends back.
    expect(html.replace(/<textarea.*?<\/textarea>|="[^"]*"/gs, ""), path).not.toMatch(/[\u202e\u200b]/);
  }
  const showing = [...pages]
    .filter(([, { text }]) => text.includes(MARKUP))
    .map(([path]) => path.split(/[/?]/)[3] ?? "");
  expect(new Set(showing)).toEqual(
    new Set(["", "tools", "policy", "approvals", "activity", "servers", "agents", "members", "audit"]),
  );
});

test("a role is offered only what it may do, and is refused the rest", async () => {
  const { space } = await furnishedWorkspace();
  const everything = await crawl(await signedIn(), space);
  const allowed = [];
  const users = {};
  for (const [role, actions] of Object.entries(ACTIONS)) {
    allowed.push(...actions);
    users[role] = await newMember(space, role);
    const offered = [...(await crawl(users[role], space)).values()].flatMap((page) => page.actions);
    expect(new Set(offered), role).toEqual(new Set(allowed));
  }

  const newestEntry = async () => (await space.must("GET", "/audit?limit=1")).entries;
  const before = await newestEntry();
  for (const [path, page] of everything) {
    for (const action of new Set(page.actions).difference(new Set(ACTIONS.viewer))) {
      const values = {
        confirmation: space.id,
        events: "call.denied",
        reviewed: "{}",
        to: "deny",
        tool: "get_time",
        op: "exists",
        policy: "new",
        server: "new",
      };
      expect((await users.viewer.post(path, action, values)).status, `${action} at ${path}`).toBe(403);
    }
  }
  expect(await newestEntry()).toEqual(before);
});

test("no page of a workspace opens for a stranger or for another workspace's admin", async () => {
  const { space } = await furnishedWorkspace();
  const outsider = await newMember(await newWorkspace(), "admin");
  for (const path of [...(await crawl(await signedIn(), space)).keys(), `/w/${space.id}/activity/export`, "/audit"]) {
    expect((await visitor().get(path)).location, path).toMatch(/^\/sign-in\?next=/);
    expect((await outsider.get(path)).status, path).toBe(403);
  }
});

test("every page of an empty workspace opens", async () => {
  const space = await newWorkspace();
  await space.must("DELETE", `/agents/${space.agent.id}`);
  const pages = await crawl(await signedIn(), space);
  expect([...pages].filter(([, { status }]) => status >= 400).map(([path]) => path)).toEqual([]);
  expect(pages.get(`/w/${space.id}/tools`).text).toContain("No tools yet");
});

test("a bad address gets a page that names the cause", async () => {
  const [{ id }, user] = [await newWorkspace(), await signedIn()];
  for (const [path, status, words] of [
    ["/w/no-such-workspace", 404, "no workspace named"],
    [`/w/${id}/approvals/none`, 404, "no request for approval"],
    [`/w/${id}/tools?offset=-1`, 422, "offset"],
    [`/w/${id}/activity?cursor=x`, 422, "cursor"],
    [`/w/${id}/policy/history/x`, 422, "revision"],
    ["/assets/constructor", 404, "no such page"],
  ])
    expect(await user.get(path), path).toMatchObject({ status, text: expect.stringContaining(words) });
});

test("a banner says when the workspace is suspended, or its policy is missing or in shadow mode", async () => {
  const [space, user] = [await newWorkspace(), await signedIn()];
  const page = async () => (await user.get(`/w/${space.id}/members`)).text;
  expect(await page()).toContain("policy does not exist");
  await space.setPolicy({ default: "deny", mode: "shadow" });
  expect(await page()).toContain("is in shadow mode");
  await space.setPolicy({ default: "deny" });
  expect(await page()).not.toMatch(/shadow mode|does not exist|is suspended/);
  await space.must("PATCH", "", { suspended: true });
  expect(await page()).toContain("This workspace is suspended");
});

test("the owner's menu names twenty workspaces, and links to them all", async () => {
  const [space] = await times(21, () => newWorkspace());
  const { html } = await (await signedIn()).get(`/w/${space.id}`);
  const [menu] = /<details class="menu">.*?<\/details>/s.exec(html);
  expect([menu.match(/href="\/w\//g).length, menu.includes('href="/workspaces"')]).toEqual([20, true]);
});
