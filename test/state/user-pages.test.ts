// Inside workerd, where the list of the dashboard's pages can be imported.
import { expect, test } from "vitest";
import { SCREENS } from "../../src/dashboard/screens.ts";
import { eventually, fetchInThisRequest, workspaceInside } from "../support/in-workerd.ts";

const ORIGIN = "http://gateway.localhost";
const OTHERS = /hidden[ _](tool|agent|member)/;
const W = "/w/:workspace";

/** What a user gets for each page that needs signing in: a status, or where they are sent. */
const PAGES = {
  "/": W,
  "/workspaces": 200,
  "/authorize": 400,
  "/audit": 403,
  "/catalog/connect/:server": 404,
  "/catalog/registries": 403,
  "/catalog/registries/:registry": 403,
  "/apply": `${W}/policy/recommended`,
  [W]: `${W}/me`,
  [`${W}/me`]: 200,
  [`${W}/connect/:server`]: 200,
  [`${W}/tools`]: 403,
  [`${W}/tools/record`]: 403,
  [`${W}/policy`]: 403,
  [`${W}/policy/history`]: 403,
  [`${W}/policy/history/:revision`]: 403,
  [`${W}/policy/named`]: 403,
  [`${W}/policy/recommended`]: 403,
  [`${W}/approvals`]: 403,
  [`${W}/approvals/history`]: 403,
  [`${W}/approvals/destinations`]: 403,
  [`${W}/approvals/:approval`]: 403,
  [`${W}/activity`]: 403,
  [`${W}/activity/export`]: 403,
  [`${W}/activity/calls/:call`]: 403,
  [`${W}/activity/budgets`]: 403,
  [`${W}/servers`]: 403,
  [`${W}/servers/:server`]: 403,
  [`${W}/servers/from-catalog/:server`]: 403,
  [`${W}/agents`]: 403,
  [`${W}/agents/:agent`]: 403,
  [`${W}/members`]: 403,
  [`${W}/members/groups`]: 403,
  [`${W}/members/:member`]: 403,
  [`${W}/webhooks`]: 403,
  [`${W}/audit`]: 403,
  [`${W}/settings`]: 403,
};

const screens = SCREENS.filter(({ isPublic }) => !isPublic);

test("the table has every page that needs signing in", () => {
  expect(Object.keys(PAGES).sort()).toEqual(screens.map(({ path }) => path).sort());
});

test("a user opens only their own pages, sees nothing of others there, and can send no other page's form", async () => {
  const policy = { default: "allow", approval_wait: 0, tools: { hidden_tool: { action: "require_approval" } } };
  const space = await workspaceInside(["hidden_tool"], policy);
  await space.api("PATCH", `/agents/${space.agent.id}`, { name: "hidden agent" });
  await space.call("hidden_tool");
  await space.api("PATCH", "/servers/main", { credentials: "personal" });
  const other = await space.api("POST", "/members", { name: "hidden member", role: "user" });
  const { token } = await space.api("POST", "/members", { name: "Ada", role: "user" });
  const newest = (list) => eventually(async () => (await space.api("GET", `/${list}`))[list][0].id);
  const ids = {
    ...{ workspace: space.name, server: "main", revision: 1, agent: space.agent.id, member: other.id },
    ...{ approval: await newest("approvals"), call: await newest("calls") },
  };
  const filled = (path) => path.replace(/:(\w+)/g, (_, name) => encodeURIComponent(ids[name]));

  const headers = { origin: ORIGIN };
  const send = (path, form) =>
    fetchInThisRequest(ORIGIN + filled(path), {
      headers,
      ...(form && { method: "POST", body: new URLSearchParams(form) }),
    });
  headers.cookie = (await send("/sign-in", { do: "sign-in", token })).headers.get("set-cookie").split(";")[0];
  const [, csrf] = /name="csrf" value="(\w+)"/.exec(await (await send("/workspaces")).text());
  const audit = await space.api("GET", "/audit");

  for (const { path, actions = {} } of screens) {
    const expected = PAGES[path];
    const page = await send(path);
    expect(page.headers.get("location") ?? page.status, path).toBe(expected.length ? filled(expected) : expected);
    expect(await page.text(), path).not.toMatch(OTHERS);
    for (const action of expected === 403 || path === W ? Object.keys(actions) : []) {
      const answer = await (await send(path, { csrf, do: action })).text();
      expect(answer, `${action} at ${path}`).toContain("your role is user");
      expect(answer, `${action} at ${path}`).not.toMatch(OTHERS);
    }
  }
  expect(await space.api("GET", "/audit")).toEqual(audit);
});
