import { asObject } from "../../json/parse.ts";
import { invalidParams } from "../../mcp/jsonrpc.ts";
import { paramHeaders } from "../../mcp/mirrored-headers.ts";
import { innerCall } from "../../mcp/tool-search.ts";
import { permitsIn } from "../../policy/baseline.ts";
import { decide, needsSchema } from "../../policy/decide.ts";
import { canSend } from "../../policy/flow/check.ts";
import { CALL_TOOL } from "../../policy/search-tools.ts";
import { maskSecrets } from "../../policy/secrets.ts";
import { type Refusal, UNKNOWN_TOOL } from "../../policy/verdict.ts";
import { clip, quote } from "../../text/strings.ts";
import { inputSchemaOf } from "../cache/definitions.ts";
import { type Config, isAskedFor, isInView } from "../config.ts";
import { nameAndArguments } from "../params.ts";
import { lacksCredential, noCredential } from "../personal.ts";
import type { RpcContext } from "../rpc-context.ts";
import { badState, continuesAt, type RoundInput } from "./continuation.ts";
import { decideExposed } from "./decide-exposed.ts";
import { type Decision, type PermittedCall, type RefusedCall, refusedWithError, termsOf } from "./decision.ts";
import { loggedArguments } from "./logged-arguments.ts";

/** Changes nothing, so it can be repeated. Undefined if the configuration turned out to be stale. */
export async function decideCall(ctx: RpcContext, config: Config, input: RoundInput): Promise<Decision | undefined> {
  try {
    const decision = await (ctx.request.method === "tools/call"
      ? decideToolCall(ctx, config)
      : decideExposed(ctx, config));
    if (!("target" in decision)) return decision;
    const { facts, target } = decision;
    const refused = checkRound(ctx, decision, input);
    return (
      refused ?? (lacksCredential(target.server) ? { facts, verdict: noCredential(ctx, target.server) } : decision)
    );
  } catch (error) {
    return ctx.throwUnlessStale(config, error);
  }
}

async function decideToolCall(ctx: RpcContext, config: Config): Promise<Decision> {
  const { workspace, rules, fault, caller } = config;
  const { method } = ctx.request;
  // From here on a `call_tool` is the call that it names, so it gets round no rule.
  const isWrapped = ctx.request.params.name === CALL_TOOL && isAskedFor(config, ({ toolSearch }) => toolSearch);
  const params = isWrapped ? innerCall(ctx.request.params) : ctx.request.params;
  // Read here, so that what rules build of long arguments is freed before the server's result needs the memory.
  const { name, args } = nameAndArguments(params);
  const found = workspace.routes.get(name);
  const route = found && isInView(config, found.server) ? found : undefined;
  const server = workspace.server(route?.server);
  const facts = ctx.facts(config, {
    server: server?.name ?? null,
    tool: route?.name ?? maskSecrets(clip(name, 300)),
    ...(await loggedArguments(ctx.env, config, route, args)),
  });

  if (!rules) return { facts, verdict: fault };
  // A hidden tool and one that does not exist get the very same answer.
  const asUnknown = (verdict: Refusal): Decision => ({
    facts,
    verdict,
    error: invalidParams(`Unknown tool: ${quote(name)}`),
  });
  if (!route || !server) return asUnknown(UNKNOWN_TOOL);

  const readsSchema = rules.all.some((policy) => needsSchema(policy, route));
  const schema = readsSchema ? await inputSchemaOf(ctx.env, workspace.id, route) : undefined;
  const [{ principal }, { digest, remembered }] = [caller.config, workspace];
  const call = { tool: route, args, schema, principal, time: Date.now(), digest, remembered };
  const verdict = rules.decide((policy) => decide(policy, call));
  if (verdict.outcome !== "allowed") return verdict.outcome === "hidden" ? asUnknown(verdict) : { facts, verdict };

  // Checked only for a call that is allowed, so that the answer says nothing of a hidden tool's schema.
  const mirrored = route.headerParams ?? [];
  const headers = isWrapped
    ? paramHeaders(mirrored, args)
    : ctx.era.paramHeaders(mirrored, args, ctx.http.request.headers);
  return { facts, verdict, target: { server, method, params: { ...params, name: route.ownName }, headers, route } };
}

/** A call of several rounds is counted and approved in its first, so the rounds must fit together. */
function checkRound(
  ctx: RpcContext,
  call: PermittedCall,
  { continuation, inputResponses, terms }: RoundInput,
): RefusedCall | undefined {
  if (terms !== undefined && terms !== termsOf(call)) {
    const message = "The server has changed, and other rules now apply to this call. It did not run: make it again.";
    return { facts: call.facts, verdict: { outcome: "unavailable", rule: "(server changed)", message } };
  }
  if (continuation && !continuesAt(continuation, call.target.server, ctx.era)) throw badState();
  // The approver sees only the arguments, so nothing else may steer the call that they approve.
  const { route } = call.target;
  const mayAsk = permitsIn(call.verdict).some(
    ({ approval, flow, isShadow }) => approval || (flow && !isShadow && route && canSend(route)),
  );
  if (continuation || !mayAsk || Object.keys(asObject(inputResponses) ?? {}).length === 0) return undefined;
  const message = "This call may need a person's approval, so it takes inputResponses only with a requestState.";
  return refusedWithError(call.facts, "denied", "(early answers)", invalidParams(message));
}
