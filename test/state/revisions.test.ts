import { runDurableObjectAlarm } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { intercept, skipAhead, workspaceInside } from "../support/in-workerd.ts";

const KV_LAG_MS = 121_000;
const DAY_MS = 86_400_000;

async function withRevisions(count, policy_revisions) {
  const space = await workspaceInside(["a"]);
  await space.api("PATCH", "", { policy_revisions });
  const save = (description) => space.api("PUT", "/policy", { default: "allow", description });
  for (let index = 1; index <= count; index++) await save(`${index}`);
  const keptAfter = async (ms) => {
    skipAhead(ms);
    await runDurableObjectAlarm(space.objects.workspace());
    return (await space.api("GET", "/policy/history?limit=1000")).revisions.map(({ revision }) => revision);
  };
  return { ...space, save, keptAfter };
}

test("a new workspace keeps 100 revisions of a policy", async () => {
  const { api } = await workspaceInside(["a"]);
  expect((await api("GET", "")).policy_revisions).toBe(100);
});

test("old revisions go once KV cannot serve them any more, and reading one says why it is gone", async () => {
  const { api, keptAfter, call } = await withRevisions(4, 2);
  expect(await keptAfter(60_000)).toEqual([4, 3, 2, 1]);
  expect(await keptAfter(KV_LAG_MS)).toEqual([4, 3]);
  for (const request of [
    ["GET", "/policy/history/2"],
    ["GET", "/policy/diff?to=3"],
    ["POST", "/policy/rollback", { revision: 2 }],
  ])
    await expect(api(...request)).rejects.toThrow(/404.*Revision 2 of this policy is no longer kept.*policy_revisions/);
  await expect(api("GET", "/policy/history/5")).rejects.toThrow(/404.*There is no revision 5/);
  expect(await call("a")).toBe("allowed");
});

test("the revision that KV holds stays for as long as KV takes no later one", async () => {
  const { save, keptAfter } = await withRevisions(2, 1);
  const refusal = intercept(Object.getPrototypeOf(env.POLICIES), "put", () => Promise.reject(new Error("KV is down")));
  await save("later");
  expect(await keptAfter(10 * KV_LAG_MS)).toContain(2);
  refusal.mockRestore();
  expect(await keptAfter(KV_LAG_MS)).toEqual([3, 2]);
  expect(await keptAfter(KV_LAG_MS)).toEqual([3]);
});

test("null keeps all, and a number that is set later applies to what is there", async () => {
  const { api, keptAfter } = await withRevisions(3, null);
  await api("DELETE", "/policy");
  expect(await keptAfter(40 * DAY_MS)).toEqual([4, 3, 2, 1]);
  await api("PATCH", "", { policy_revisions: 1 });
  expect(await keptAfter(0)).toEqual([4]);
});

test("a deleted policy can be restored for 30 days, and its numbers are never used again", async () => {
  const { api, save, keptAfter } = await withRevisions(2, 10);
  await api("DELETE", "/policy");
  expect(await keptAfter(29 * DAY_MS)).toEqual([3, 2, 1]);
  expect(await keptAfter(2 * DAY_MS)).toEqual([3]);
  expect((await save("again")).revision).toBe(4);
});
