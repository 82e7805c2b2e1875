// What groups give their members, and how single sign-on sets groups and creates members.

import type { Problem } from "../policy/model.ts";
import { found } from "../state/rejection.ts";
import { ROLES } from "../state/workspace/accounts.ts";
import { MAX_GROUPS } from "../state/workspace/groups.ts";
import { type Group, MEMBER_CREATION, type SsoSettings } from "../state/workspace/member-access.ts";
import { visible } from "../text/strings.ts";
import { AGENTS, accessOperation } from "./access-operation.ts";
import { missingPolicy } from "./account-warnings.ts";
import { inputOf, label, nothing, oneOf, slug, text, wholeNumber } from "./inputs.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";

export type GroupJson = Group & { position: number };

/** Dots alone would vanish from the route's path, so such a group could never be removed. */
export const groupName = label
  .refine((name) => !name.includes(","), "A group's name cannot hold a comma.")
  .refine((name) => !/^\.\.?$/.test(name), "A group's name cannot be . or ..");

export const listGroups = workspaceOperation({
  summary: "Lists the groups that give their members a role and a policy. The first that has a policy wins.",
  role: "viewer",
  input: nothing,
  run: async ({ store }) => ({ groups: (await store.groups.list()).map(toJson) }),
});

export const putGroup = accessOperation({
  summary: "Sets the role and the policy that a group gives its members. What the body omits is kept.",
  role: "admin",
  audit: "group.put",
  changes: AGENTS,
  input: inputOf({
    group: groupName,
    role: oneOf(ROLES).optional().describe("For a new group the default is user."),
    policy: slug.nullish(),
    position: wholeNumber(1, MAX_GROUPS).optional().describe("Its place in the list. A new group goes last."),
  }),
  async run(context, { group, ...changes }) {
    const all = (await context.store.groups.put(context.act, group, changes)).map(toJson);
    const saved = found(
      all.find(({ name }) => name === group),
      "such group",
    );
    return { ...saved, warnings: await missingPolicy(context, "policy", saved.policy, "its members' calls") };
  },
});

export const deleteGroup = accessOperation({
  summary: "Takes away what a group gives. Its members stay in it, and those who have no other role lose access.",
  role: "admin",
  audit: "group.delete",
  changes: AGENTS,
  input: inputOf({ group: text }),
  run: ({ act, store }, { group }) => store.groups.remove(act, group),
});

export const readSso = workspaceOperation({
  summary: "Reads how single sign-on sets groups, creates members and ends their access.",
  role: "viewer",
  input: nothing,
  run: async (context) => withWarnings(context, await context.store.sso.settings()),
});

export const updateSso = workspaceOperation({
  summary: "Changes how single sign-on sets groups, creates members and ends their access.",
  role: "admin",
  audit: "sso.update",
  input: inputOf({
    groups_claim: text
      .trim()
      .min(1, "A claim's name cannot be empty.")
      .max(200, "A claim's name has at most 200 characters.")
      .refine((name) => name === visible(name), "A claim's name cannot hold control or invisible characters.")
      .nullish()
      .describe("Such as custom.groups."),
    create_members: oneOf(MEMBER_CREATION).optional(),
    sign_in_hours: wholeNumber(1, 720)
      .nullish()
      .describe("A member who has an email address loses access this long after their last single sign-on."),
  }),
  run: async (context, changes) => withWarnings(context, await context.store.sso.configure(context.act, changes)),
});

function withWarnings({ env }: WorkspaceContext, settings: SsoSettings): SsoSettings & { warnings: Problem[] } {
  const isUsable = settings.sign_in_hours === null || (env.ACCESS_TEAM_DOMAIN?.trim() && env.ACCESS_AUD?.trim());
  const message =
    "Single sign-on is off until ACCESS_TEAM_DOMAIN and ACCESS_AUD are set, so members who have an email address cannot renew their access.";
  return { ...settings, warnings: isUsable ? [] : [{ path: "/sign_in_hours", message }] };
}

function toJson(group: Group, index: number): GroupJson {
  return { ...group, position: index + 1 };
}
