import { connectionLimit } from "../../async/connections.ts";
import { packed, stringify } from "../../json/stringify.ts";
import type { Json } from "../../json/value.ts";
import { methodNotFound, type RpcResponse } from "../../mcp/jsonrpc.ts";
import { decidePrompt } from "../../policy/exposure.ts";
import type { PolicySet } from "../../policy/policy-set.ts";
import { maskSecrets } from "../../policy/secrets.ts";
import type { Refused, Ticket } from "../../state/agent/admissions.ts";
import type { Server } from "../../state/workspace/servers.ts";
import { quote } from "../../text/strings.ts";
import { UpstreamFailure } from "../../upstream/failure.ts";
import { settle } from "../call/batcher.ts";
import { inspectListed, recordList, withheld } from "../call/inspect.ts";
import { isInView } from "../config.ts";
import { itemForClient, knownKeys, LIST_KINDS, type Listed, type ListKind, listFrom, newNamer } from "../directory.ts";
import type { RpcContext } from "../rpc-context.ts";
import { pageOf } from "./paging.ts";

export function listPrompts(ctx: RpcContext): Promise<RpcResponse> {
  return listExposed(ctx, "prompts", (lists, rules) => {
    const nameAll = newNamer();
    return lists.flatMap(([server, prompts]) => {
      const byOwnName = new Map(prompts.map(({ key, item }) => [key, item]));
      const names = nameAll(server, [...byOwnName.keys(), ...knownKeys(ctx, server, "prompts")]);
      return [...names].flatMap(([name, ownName]) => {
        const item = byOwnName.get(ownName);
        return item && rules.decide((policy) => decidePrompt(policy, name, ownName)).outcome === "allowed"
          ? { key: name, item }
          : [];
      });
    });
  });
}

export function listResources(ctx: RpcContext): Promise<RpcResponse> {
  return listExposed(ctx, "resources", (lists, rules) => firstOfEach(lists).filter(({ key }) => rules.isReadable(key)));
}

export function listTemplates(ctx: RpcContext): Promise<RpcResponse> {
  return listExposed(ctx, "resourceTemplates", (lists, rules) =>
    firstOfEach(lists).filter(({ key }) => rules.isTemplateListed(key)),
  );
}

/** Reads every exposing server's whole list, lets `merge` name and filter the entries, and pages the rest. */
async function listExposed(
  ctx: RpcContext,
  kind: ListKind,
  merge: (lists: [Server, Listed[]][], rules: PolicySet) => Listed[],
): Promise<RpcResponse> {
  const { feature } = LIST_KINDS[kind];
  const { config, value: entry } = await ctx.askAgent<Refused | Ticket | undefined>((current) => {
    const { workspace, fault, caller } = current;
    const servers = workspace.exposing(feature);
    if (servers.length === 0) return ctx.agent.authenticate(caller);
    const { outcome, rule } = fault ?? { outcome: "allowed" as const, rule: "(exposed)" };
    const facts = ctx.facts(current, { outcome, rule, server: servers.length === 1 ? servers[0]?.name : null });
    return fault ? ctx.agent.record(caller, facts, "not_sent") : ctx.agent.begin(caller, facts);
  });
  const { workspace, rules } = config;
  if (workspace.exposing(feature).length === 0) throw methodNotFound(ctx.request.method);
  if (entry && "kind" in entry) return ctx.refuse(entry);
  if (!rules || !entry) return ctx.succeed({ [kind]: [] });

  // A server outside the view is asked only if it comes before one inside, since a name belongs to the first that has it.
  const exposing = workspace.exposing(feature);
  const lists = await connectionLimit().map(
    exposing.slice(0, exposing.findLastIndex(({ name }) => isInView(config, name)) + 1),
    async (server) => [server, await listFrom(ctx, workspace, server, kind)] as const,
  );
  // A failure can quote the server, in words that the policy has not inspected.
  const causeOf = ({ message }: UpstreamFailure): string =>
    maskSecrets(rules.all.some(({ flow, redactedBy }) => flow || redactedBy) ? message.replace(/ ?".*/s, "") : message);
  const faults = lists.flatMap(([{ name }, list]) =>
    list instanceof UpstreamFailure && isInView(config, name) ? `The server ${quote(name)} ${causeOf(list)}.` : [],
  );
  const hasFailed = faults.length > 0 && faults.length === lists.filter(([{ name }]) => isInView(config, name)).length;
  settle(ctx, entry, hasFailed ? "error" : "ok");
  if (hasFailed) return ctx.refuse({ outcome: "unavailable", rule: "(server failed)", message: faults.join(" ") });

  const answered = lists.map(([server, list]): [Server, Listed[]] => [
    server,
    list instanceof UpstreamFailure ? [] : list,
  ]);
  const serverOf = new Map(answered.flatMap(([{ name }, list]) => list.map(({ item }) => [item, name] as const)));
  const merged = merge(answered, rules).filter(({ item }) => isInView(config, serverOf.get(item) ?? ""));
  const masks = rules.all.some(({ redactedBy }) => redactedBy);
  const { page, nextCursor } = pageOf(merged, ctx.request.params.cursor, {
    // A cursor spells out its key, which may hold what the policy masks.
    keyOf: ({ key }) => (masks ? workspace.digest(key) : key),
    sizeOf: ({ item }) => stringify(item).length,
  });
  const permits = new Map(answered.map(([{ name }]) => [name, rules.permitExposed(name)]));
  try {
    const items: Json[] = [];
    for (const listed of page) {
      const [item, permit] = [itemForClient(listed, kind), permits.get(serverOf.get(listed.item) ?? "")];
      if (item && permit) items.push(packed(await inspectListed(permit, item)));
    }
    await recordList(ctx, config, ctx.request.method, { items });
    return ctx.succeed({ [kind]: items, nextCursor });
  } catch (error) {
    const message = `The list was withheld, because ${withheld(error).cause}.`;
    return ctx.refuse({ outcome: "unavailable", rule: "(result withheld)", message });
  }
}

/** URIs stay as they are, so one that two servers list belongs to the first. */
function firstOfEach(lists: [Server, Listed[]][]): Listed[] {
  const all = lists.flatMap(([, listed]) => listed);
  return [...Map.groupBy(all, ({ key }) => key).values()].flatMap(([first]) => first ?? []);
}
