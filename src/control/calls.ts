import * as z from "zod";
import { RawJson } from "../json/value.ts";
import { OUTCOMES, type Outcome } from "../policy/verdict.ts";
import type { ApprovalStatus } from "../state/agent/approvals.ts";
import { type CallRow, callId, STATUSES } from "../state/call-row.ts";
import type { CallFilter, CallKey } from "../state/log/filter.ts";
import { logOf } from "../state/log/log.ts";
import { INTERVAL_MS } from "../text/durations.ts";
import { commaSeparated } from "../text/strings.ts";
import { flag, inputOf, invalid, iso, oneOf, text, time } from "./inputs.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";
import { cursorOf, cursorTo, limit } from "./paging.ts";

const MAX_INTERVALS = 1500;
const ROWS_PER_READ = 1000;

export interface CallJson extends Omit<CallRow, "seq" | "time" | "arguments" | "opened_approval"> {
  id: string;
  time: string;
  arguments: RawJson | undefined;
  /** The present status of its request for approval, if this row is `approval_pending` and not superseded. */
  approval_status?: ApprovalStatus | undefined;
}

const REFUSALS = OUTCOMES.filter((outcome) => outcome !== "allowed");

const outcomes = text
  .transform(commaSeparated)
  .pipe(z.array(oneOf([...OUTCOMES, "refused"])).min(1, "Name at least one outcome."))
  .transform((words): Outcome[] => words.flatMap((word) => (word === "refused" ? REFUSALS : word)));

const superseded = flag.describe("Whether to include each wait for approval that a later row has ended.");

export const callFilters = {
  agent: text.optional().describe("An agent's id or name."),
  session: text.optional(),
  server: text.optional(),
  tool: text.optional(),
  outcome: outcomes
    .optional()
    .describe(`Any of ${OUTCOMES.join(", ")}, separated by commas. refused is all but allowed.`),
  would_outcome: outcomes.optional().describe("The same, for what a policy in shadow mode would have decided."),
  rule: text.optional().describe("The rule that decided, exactly as the log names it."),
  status: oneOf(STATUSES).optional(),
  since: time.optional(),
  until: time.optional().describe("Exclusive."),
};

export type CallFilters = z.input<z.ZodObject<typeof callFilters>>;

type Filters = Omit<CallFilter, "agents"> & { agent?: string };

export const listCalls = workspaceOperation({
  summary: "Lists logged calls, newest first.",
  role: "viewer",
  input: inputOf({
    ...callFilters,
    superseded: superseded.default(true),
    limit,
    cursor: cursorTo(z.tuple([z.int(), z.string(), z.int()])),
  }),
  async run(context, { limit: size, cursor, ...filters }) {
    const filter = await filterOf(context, filters);
    const { rows, next } = await logOf(context.env, context.workspace.id).page(filter, size, cursor);
    return { calls: await withApprovalStatus(context, rows.map(callJson)), cursor: cursorOf(next) };
  },
});

export const countCalls = workspaceOperation({
  summary: "Counts calls by outcome for each minute, hour or day, with the busiest tools, agents and rules.",
  role: "viewer",
  input: inputOf({
    ...callFilters,
    superseded: superseded.default(false),
    interval: oneOf(["minute", "hour", "day"]).default("hour"),
  }),
  async run(context, { interval, ...filters }) {
    const step = INTERVAL_MS[interval];
    const until = filters.until ?? Date.now() + 1;
    const since = filters.since ?? (Math.floor(until / step) - { minute: 59, hour: 23, day: 29 }[interval]) * step;
    if ((until - since) / step > MAX_INTERVALS) {
      throw invalid(
        "interval",
        `That is more than ${MAX_INTERVALS} ${interval}s. Choose a longer interval or a shorter time.`,
      );
    }
    // The log keeps totals for whole minutes, so a count up to now takes all of this minute.
    const end = filters.until ?? Math.ceil(until / INTERVAL_MS.minute) * INTERVAL_MS.minute;
    const filter = { ...(await filterOf(context, filters)), since, until: end };
    const { overTime, tools, agents, rules } = await logOf(context.env, context.workspace.id).counts(filter, step);
    const names = await context.store.agents.namesOf(agents.map(({ agent }) => agent));
    return {
      interval,
      since: iso(since),
      until: iso(until),
      counts: overTime.map(({ start, ...count }) => ({ time: iso(start), ...count })),
      top_tools: tools,
      top_agents: agents.map((each) => ({ ...each, agent_name: names.get(each.agent) ?? null })),
      top_rules: rules,
    };
  },
});

/** Every matching row, newest first, a page at a time. */
export async function* callPages(context: WorkspaceContext, filters: Filters): AsyncGenerator<CallRow[]> {
  const filter = await filterOf(context, filters);
  let before: CallKey | undefined;
  do {
    const { rows, next } = await logOf(context.env, context.workspace.id).page(filter, ROWS_PER_READ, before);
    yield rows;
    before = next;
  } while (before);
}

export function callJson({ seq, time: at, arguments: values, opened_approval: _, ...row }: CallRow): CallJson {
  return {
    id: callId(row.agent, seq),
    time: iso(at),
    ...row,
    arguments: values === undefined ? undefined : new RawJson(values),
  };
}

/** A row never changes once its call is over, so it cannot say that its request has expired since. */
export async function withApprovalStatus({ store }: WorkspaceContext, calls: CallJson[]): Promise<CallJson[]> {
  const awaited = (call: CallJson): string | undefined =>
    call.outcome === "approval_pending" && !call.superseded ? call.approval_id : undefined;
  const ids = new Set(calls.flatMap((call) => awaited(call) ?? []));
  if (ids.size === 0) return calls;
  const statuses = new Map(await store.approvals.statuses([...ids]));
  return calls.map((call) => ({ ...call, approval_status: statuses.get(awaited(call) ?? "") }));
}

async function filterOf({ store }: WorkspaceContext, { agent, ...filter }: Filters): Promise<CallFilter> {
  if (agent === undefined) return filter;
  const named = (await store.agents.assignments()).filter(({ name }) => name === agent);
  return { ...filter, agents: [agent, ...named.map(({ id }) => id)] };
}
