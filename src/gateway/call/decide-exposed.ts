// Prompts and resources are off unless a server's `expose` names them, and every use is logged.

import { asObject } from "../../json/parse.ts";
import type { JsonObject } from "../../json/value.ts";
import { invalidParams, methodNotFound, RpcError, type RpcRequest } from "../../mcp/jsonrpc.ts";
import { decidePrompt, decideResource, decideTemplate, permitAt } from "../../policy/exposure.ts";
import { argumentKeys } from "../../policy/logged-arguments.ts";
import type { Policy } from "../../policy/model.ts";
import { maskSecrets } from "../../policy/secrets.ts";
import type { Verdict } from "../../policy/verdict.ts";
import type { Server } from "../../state/workspace/servers.ts";
import { clip, quote } from "../../text/strings.ts";
import { appPagesOf } from "../app-pages.ts";
import { type Config, isInView } from "../config.ts";
import { findPrompt, serverOfResource } from "../directory.ts";
import { argumentsOf, nameAndArguments, readUri } from "../params.ts";
import type { RpcContext } from "../rpc-context.ts";
import { type Decision, refusedWithError } from "./decision.ts";

export interface ExposedItem {
  kind: "prompt" | "resource" | "template";
  /** A name or a URI. */
  name: string;
  argumentKeys?: string[];
}

/** `config` must be confirmed, since finding the item's server may ask servers for their lists. */
export async function decideExposed(ctx: RpcContext, config: Config, item = itemOf(ctx.request)): Promise<Decision> {
  const { workspace, rules, fault } = config;
  const { method, params } = ctx.request;
  const { kind, name } = item;
  const { digest, remembered } = workspace;
  const facts = ctx.facts(config, { tool: maskSecrets(clip(name, 1000)), argument_keys: item.argumentKeys ?? [] });
  if (workspace.exposing(kind === "prompt" ? "prompts" : "resources").length === 0)
    return refusedWithError(facts, "denied", "(not exposed)", methodNotFound(method));
  if (!rules) return { facts, verdict: fault };
  const notFound = (error: RpcError): Decision => refusedWithError(facts, "unknown_tool", "(not found)", error);
  const decideAt = (server: Server, sent: JsonObject, byName: (policy: Policy) => Verdict): Decision => {
    const request = { args: argumentsOf(method, sent), digest, remembered };
    const verdict = rules.decide((policy) => permitAt(policy, byName(policy), server.name, request));
    facts.server = server.name;
    return verdict.outcome === "allowed"
      ? { facts, verdict, target: { server, method, params: sent } }
      : { facts, verdict };
  };

  if (kind === "prompt") {
    const { server, ownName = "" } = (await findPrompt(ctx, workspace, name)) ?? {};
    if (!server || !isInView(config, server.name)) return notFound(invalidParams(`Unknown prompt: ${quote(name)}`));
    return decideAt(server, withPromptName(ctx.request, ownName), (policy) => decidePrompt(policy, name, ownName));
  }

  const page = kind === "resource" ? appPagesOf(workspace).get(name) : undefined;
  const byName = (policy: Policy): Verdict =>
    kind === "resource" ? decideResource(policy, page?.uri ?? name) : decideTemplate(policy, name);
  // A denied URI is refused before any server is asked whether it has it.
  const verdict = rules.decide(byName);
  if (verdict.outcome !== "allowed") return { facts, verdict };
  const server = page?.server ?? (await serverOfResource(ctx, workspace, name));
  if (!server || !isInView(config, server.name))
    return notFound(
      new RpcError(ctx.era.resourceNotFound, `Resource not found: ${quote(name)}`, { data: { uri: name } }),
    );
  return decideAt(server, page ? { ...params, uri: page.uri } : params, byName);
}

/** A completion is judged as the prompt or the resource template that it is for. */
function itemOf({ method, params }: RpcRequest): ExposedItem {
  if (method === "prompts/get") {
    const { name, args } = nameAndArguments(params);
    return { kind: "prompt", name, argumentKeys: argumentKeys(args) };
  }
  if (method !== "completion/complete") return { kind: "resource", name: readUri(params.uri) };
  const ref = asObject(params.ref) ?? {};
  if (ref.type === "ref/resource") return { kind: "template", name: readUri(ref.uri) };
  if (ref.type === "ref/prompt" && typeof ref.name === "string") return { kind: "prompt", name: ref.name };
  throw invalidParams("params.ref must name a prompt or a resource template.");
}

function withPromptName({ method, params }: RpcRequest, name: string): JsonObject {
  return method === "prompts/get" ? { ...params, name } : { ...params, ref: { ...asObject(params.ref), name } };
}
