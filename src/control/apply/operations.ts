import * as z from "zod";
import { Rejection } from "../../state/rejection.ts";
import { itemOf } from "../../state/workspace/edits.ts";
import { atMost, flag, inputOf, iso, nothing, text, wholeNumber } from "../inputs.ts";
import { workspaceOperation } from "../operation.ts";
import { filesOf } from "./export.ts";
import { makePlan, type Plan, withoutSecrets } from "./plan.ts";

const MAX_FILES = 1000;

const request = inputOf({
  files: atMost(MAX_FILES, z.record(z.string(), text, "Expected paths, each with the file's text.")),
  prune: flag.default(false).describe("Deletes what the files lack."),
  force: flag.default(false).describe("Overwrites edits that were made in another way."),
  strict: flag.default(false).describe("Refuses a policy that has a warning which it does not acknowledge."),
  revision: wholeNumber(0).optional().describe("That of a plan. Refuses if the workspace has changed since."),
});

export const planFiles = workspaceOperation({
  summary: "Shows what applying a folder would do, and runs its tests. It takes no secret and contacts no server.",
  role: "viewer",
  input: request,
  run: async (context, input): Promise<Plan> => (await makePlan(context, input)).plan,
});

export const applyFiles = workspaceOperation({
  summary: "Makes the servers, policies and groups match a folder, in one transaction.",
  role: "admin",
  audit: "workspace.apply",
  input: request.extend({
    variables: atMost(MAX_FILES, z.record(z.string(), text.trim(), "Expected names, each with its value.")).default({}),
  }),
  async run(context, { variables, ...input }): Promise<Plan> {
    const secrets = new Map(Object.entries(variables));
    const { plan, changes } = await makePlan(context, { ...input, secrets });
    if (!changes) {
      const isConflict = plan.errors.length === 0 && !input.force && plan.changes.some(({ conflict }) => conflict);
      const message = `Nothing was changed: ${plan.blockers.join(", ")}.`;
      throw new Rejection(isConflict ? "conflict" : "invalid_input", message, { plan });
    }
    await context.store.applier.apply(context.act, changes).catch((error: unknown) => {
      if (!(error instanceof Rejection)) throw error;
      throw new Rejection(error.code, withoutSecrets(error.message, secrets));
    });
    return plan;
  },
});

export const listApplied = workspaceOperation({
  summary: "Lists the servers, policies and groups that an apply has set, each with any edit since.",
  role: "viewer",
  input: nothing,
  async run({ store }) {
    const managed = [...(await store.applier.status()).edits].filter(
      ([, edit]) => edit.isManaged && !(edit.isApplied && edit.isDeletion),
    );
    const items = managed.map(([key, { isApplied, author, time }]) => ({
      ...itemOf(key),
      edit: isApplied ? null : { author, time: iso(time) },
    }));
    return { items };
  },
});

export const exportFiles = workspaceOperation({
  summary: "Gives the servers, policies and groups as the files of a folder. They hold no secret.",
  role: "admin",
  input: nothing,
  run: async (context) => ({ files: await filesOf(context) }),
});
