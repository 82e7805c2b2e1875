import { Decimal } from "../../json/decimal.ts";
import { pointer } from "../../json/value.ts";
import type { Approvers } from "../approvers.ts";
import type { Category } from "../category.ts";
import type { Condition, Conjunction } from "../condition.ts";
import { UTC } from "../context.ts";
import { Glob } from "../glob.ts";
import type { Entry, Limit, Patterns, Policy, Scope } from "../model.ts";
import { allEntries } from "../model.ts";
import { NameIndex } from "../name-index.ts";
import { NONE } from "../none.ts";
import { type Position, type Predicate, predicateFrom } from "../predicate.ts";
import { mergeResultRules, type ResultRules, redacts } from "../results/rules.ts";
import { readCategory, type WrittenDocument } from "./document.ts";
import type { WrittenEntry, WrittenLimit, WrittenPredicate, WrittenRateLimit, WrittenRule } from "./entry.ts";
import { readPath } from "./readers.ts";
import type { Source } from "./source-map.ts";

const AGENT_MAX_FACTOR = 5;
const NO_VALIDATION: Entry["validate"] = { requiredArgs: false, schema: false };

/** Turns a validated document into the model, and reports what only shows between its values. */
export function compile(document: WrittenDocument, source: Source): Policy {
  const { "*": wildcard, ...tools } = document.tools;
  const entriesOf = (written: WrittenEntry | undefined, rule: string, tool?: string): Entry[] =>
    new EntryCompiler(source, tool).entries(written, rule);
  const entries = {
    tools: new NameIndex(
      Object.entries(tools).map(([name, each]) => [name, entriesOf(each, pointer(["tools", name]), name)]),
    ),
    categories: byCategory(document.categories, source),
    servers: new Map(
      Object.entries(document.servers).map(([name, each]) => [name, entriesOf(each, pointer(["servers", name]), name)]),
    ),
    allTools: [
      ...(wildcard ? entriesOf(wildcard, "/tools/*") : []),
      ...(document.all_tools ? entriesOf(document.all_tools, "/all_tools") : []),
    ],
  };
  return {
    ...entries,
    ...acrossEntries(allEntries(entries)),
    default: document.default ?? "allow",
    mode: document.mode ?? "enforce",
    hide: new NameIndex(document.hide.map((name, index) => [name, [`/hide/${index}`]])),
    onToolChange: document.on_tool_change ?? "hold_risky",
    flow: document.flow,
    clock: document.time_zone ?? UTC,
    resources: patternsOf(document.resources),
    prompts: patternsOf(document.prompts),
    approvalWaitMs: document.approval_wait && document.approval_wait * 1000,
    toolSearch: document.tool_search ?? false,
    logArguments: document.log_arguments ?? "keys",
    acknowledged: new Set(Object.keys(document.acknowledged_warnings)),
  };
}

/** What one tool's entry means for the calls of other tools. */
function acrossEntries(entries: Entry[]): Pick<Policy, "requiresByTool" | "redactedBy"> {
  const mentions = entries.flatMap(({ requires }) =>
    requires.flatMap((rule) => rule.tools.map((name) => ({ name, rule }))),
  );
  const byName = Map.groupBy(mentions, ({ name }) => name);
  const redacting = entries.find(({ results }) => redacts(results));
  return {
    requiresByTool: new NameIndex(Array.from(byName, ([name, all]) => [name, all.map(({ rule }) => rule)])),
    redactedBy: redacting && `${redacting.rule}/${redacting.results?.secrets ? "secrets" : "results"}`,
  };
}

function byCategory(written: WrittenDocument["categories"], source: Source): Policy["categories"] {
  const categories: Policy["categories"] = {};
  for (const [key, entry] of Object.entries(written)) {
    const [category, rule] = [readCategory(key) as Category, pointer(["categories", key])];
    if (categories[category]) source.report(rule, `The category ${category} is repeated. Merge the two.`);
    categories[category] = new EntryCompiler(source, key).entries(entry, rule);
  }
  return categories;
}

function patternsOf(written: WrittenDocument["resources"]): Patterns {
  const toGlob = (source: string): Glob => new Glob(source);
  return { allow: written?.allow?.map(toGlob), deny: written?.deny.map(toGlob) ?? [] };
}

function approversOf({ groups, self = true, count = 1 }: NonNullable<WrittenEntry["approval"]>): Approvers {
  return { groups: groups ? [groups] : [], self, count };
}

class EntryCompiler {
  /** `tool` is the entry's key; there is none for an entry that applies to all tools. */
  constructor(
    private readonly source: Source,
    private readonly tool: string | undefined,
  ) {}

  /** The entry itself, then one for each of its `rules`. */
  entries(written: WrittenEntry | undefined, rule: string): Entry[] {
    const entry = this.base(written ?? {}, rule);
    if (!written) return [entry];
    const predicates = (key: Position): Predicate[] =>
      mapped(written[key], (each, index) => predicateOf(each, `${rule}/${key}/${index}`));
    entry.require = predicates("require");
    entry.denyIf = predicates("deny_if");
    entry.approveIf = predicates("approve_if");
    entry.after = mapped(written.after, ({ tools, within, action, reason }, index) => ({
      rule: `${rule}/after/${index}`,
      tools,
      withinMs: within * 1000,
      action,
      reason,
    }));
    entry.requires = mapped(written.requires, ({ tools, within, same, reason }, index) => ({
      rule: `${rule}/requires/${index}`,
      tools,
      withinMs: within * 1000,
      same: Object.entries(same).map(([own, earlier]) => ({ own: readPath(own) as string[], earlier })),
      reason,
    }));
    entry.deniesSecrets = written.secrets?.arguments === "deny";
    entry.results = resultRulesOf(written);
    const rate = written.rate_limit && this.rateLimit(written.rate_limit, rule, "session", entry.reason);
    const limits = mapped(written.limits, (each, index) => this.limit(each, `${rule}/limits/${index}`));
    entry.limits = rate ? [rate].concat(limits) : limits;
    return [entry].concat(written.rules.map((each, index) => this.fromRule(each, `${rule}/rules/${index}`)));
  }

  private base(written: Partial<WrittenEntry | WrittenRule>, rule: string): Entry {
    const { validate } = written;
    return {
      rule,
      action: written.action ?? "allow",
      reason: written.reason,
      validate: validate
        ? { requiredArgs: validate.required_args ?? false, schema: validate.schema ?? false }
        : NO_VALIDATION,
      require: NONE,
      denyIf: NONE,
      approveIf: NONE,
      limits: NONE,
      after: NONE,
      requires: NONE,
      deniesSecrets: false,
      results: undefined,
      approvalTimeoutMs: written.approval_timeout && written.approval_timeout * 1000,
      approvers: written.approval && approversOf(written.approval),
    };
  }

  private rateLimit(written: WrittenRateLimit, entryRule: string, scope: Scope, onDeny: string | undefined): Limit {
    const limit = this.limit({ ...written, scope: written.scope ?? scope, counter: "" }, `${entryRule}/rate_limit`);
    return { ...limit, counter: this.tool === undefined ? "all_tools" : "each_tool", onDeny };
  }

  private limit(written: WrittenLimit, rule: string): Limit {
    const { counter, window, max, scope = "agent", agent_max, increment, increment_from, distinct, on_deny } = written;
    if (increment && increment_from)
      this.source.report(`${rule}/increment`, "Give increment or increment_from, not both.");
    if (distinct && (increment || increment_from))
      this.source.report(`${rule}/distinct`, "distinct counts values, so it takes no increment or increment_from.");
    if (agent_max && scope !== "session") {
      this.source.report(
        `${rule}/agent_max`,
        `agent_max caps an agent's sessions together, so it needs scope: session, not ${scope}.`,
      );
    }
    return {
      rule,
      counter: { name: counter },
      scope,
      window,
      max,
      exclusive: false,
      agentMax: scope === "session" ? (agent_max ?? max.times(AGENT_MAX_FACTOR)) : undefined,
      amount: increment_from ?? increment ?? Decimal.ONE,
      distinct,
      onDeny: on_deny,
    };
  }

  private fromRule(written: WrittenRule, rule: string): Entry {
    const { rate_limit, state } = written;
    const message = written.on_deny ?? written.reason;
    const entry = { ...this.base(written, rule), reason: message };
    const onArguments = written.conditions.flatMap(({ path, ...condition }, index) =>
      Array.isArray(path) ? { path, ...condition, rule: `${rule}/conditions/${index}` } : [],
    );
    if (onArguments.length > 0) entry.require = [predicateFrom(rule, message, { conditions: onArguments, any: NONE })];
    if (rate_limit)
      entry.limits = [this.rateLimit(rate_limit, rule, rate_limit.isShorthand ? "workspace" : "session", message)];

    const counter = `${this.tool ?? "_global"}.${state?.counter}`;
    const caps = written.conditions.flatMap(({ path, test: { bound } }, index): Limit[] => {
      if (Array.isArray(path)) return [];
      if (state && path === `state.${counter}` && bound?.side === "ceiling") {
        const limit = this.limit(
          { ...state, counter, max: bound.value, scope: "workspace", on_deny: message },
          `${rule}/state`,
        );
        return [{ ...limit, exclusive: !bound.admits(bound.value) }];
      }
      this.source.report(
        `${rule}/conditions/${index}`,
        `Only lt or lte on the rule's own counter has a meaning here. ${instead(state)}`,
      );
      return [];
    });
    if (state && written.conditions.length === onArguments.length) {
      this.source.report(
        `${rule}/state`,
        `Nothing caps this counter. Add an lte condition on state.${counter}. ${instead(state)}`,
      );
    }
    if (caps.length > 0) entry.limits = entry.limits.concat(caps);
    return entry;
  }
}

function mapped<Written, Compiled>(
  items: Written[],
  compileItem: (item: Written, index: number) => Compiled,
): Compiled[] {
  return items.length === 0 ? NONE : items.map(compileItem);
}

function instead(state: WrittenRule["state"]): string {
  const limit = `counter: ${state?.counter ?? "calls"}, window: ${state?.window ?? "day"}, max: 100, scope: workspace`;
  return `For a budget, which several tools can share, write beside rules: limits: [{ ${limit} }].`;
}

function predicateOf(written: WrittenPredicate, rule: string): Predicate {
  const placed = (key: keyof Conjunction): Condition[] =>
    mapped(written[key] ?? NONE, (each, index) => ({ ...each, rule: `${rule}/${key}/${index}` }));
  return predicateFrom(rule, written.on_deny, { conditions: placed("conditions"), any: placed("any") });
}

function resultRulesOf({
  secrets,
  results: { redact = [], drop = [], max_bytes } = {},
}: WrittenEntry): ResultRules | undefined {
  const kinds = redact.filter((each) => typeof each === "string");
  const patterns = redact.filter((each) => typeof each !== "string");
  return mergeResultRules([{ secrets: secrets?.results === "redact", kinds, patterns, drop, maxBytes: max_bytes }]);
}
