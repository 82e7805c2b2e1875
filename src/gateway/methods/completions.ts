import { asArray, asObject, asString } from "../../json/parse.ts";
import { type JsonObject, own } from "../../json/value.ts";
import { invalidParams, type RpcResponse } from "../../mcp/jsonrpc.ts";
import { fillTemplate } from "../../mcp/uri-template.ts";
import { type Decision, violation } from "../../policy/decide.ts";
import { isTemplateListed, withoutQuery } from "../../policy/exposure.ts";
import type { Policy } from "../../policy/model.ts";
import { pass } from "../call/pass.ts";
import type { Exchange } from "../exchange.ts";
import { serverOfResource } from "./directory.ts";
import { judgeExposed, type Lookup } from "./exposed.ts";
import { readUri } from "./params.ts";
import { promptLookup } from "./prompts.ts";
import { isReadable, resourceLookup } from "./resources.ts";

/** A completion is judged as the prompt or the resource template that it is for. */
export async function complete(exchange: Exchange): Promise<RpcResponse | undefined> {
  const { params } = exchange.request;
  const ref = asObject(params.ref) ?? {};
  let lookup: Lookup;
  if (ref.type === "ref/resource") lookup = templateLookup(exchange, readUri(ref.uri));
  else if (ref.type === "ref/prompt" && typeof ref.name === "string") {
    lookup = promptLookup(exchange, ref.name, (_, server, name) => ({
      server,
      params: { ...params, ref: { ...ref, name } },
    }));
  } else throw invalidParams("params.ref must name a prompt or a resource template.");
  await exchange.visit.confirm();
  return pass(exchange, (view) => judgeExposed(exchange, view, lookup));
}

function templateLookup(exchange: Exchange, template: string): Lookup {
  const { params } = exchange.request;
  return {
    ...resourceLookup(exchange, template),
    locate: async ({ workspace }, policy) => {
      if (!isTemplateListed(policy, template))
        return { decision: violation("/resources", "the policy allows no resource of this template.") };
      const server = await serverOfResource(exchange, workspace, template);
      const decision: Decision = { outcome: "allowed", rule: "(exposed)", charges: [] };
      return {
        decision,
        destination: server && { server, params, adapt: (result) => withoutDenied(result, policy, template, params) },
      };
    },
  };
}

/** Completing a template would otherwise list the names of denied resources. */
function withoutDenied(result: JsonObject, policy: Policy, template: string, params: JsonObject): JsonObject {
  const completion = asObject(result.completion);
  const values = asArray(completion?.values) ?? [];
  const [completed, earlier] = [asObject(params.argument)?.name, asObject(asObject(params.context)?.arguments) ?? {}];
  const kept = values.filter((value) => {
    const uri = fillTemplate(template, (name) => asString(name === completed ? value : own(earlier, name)));
    if (!uri.includes("{")) return isReadable(policy, uri);
    // As with a read, a query does not get a resource past a rule that denies it.
    return [uri, withoutQuery(uri)].every((form) => isTemplateListed(policy, form));
  });
  return kept.length === values.length
    ? result
    : { ...result, completion: { ...completion, values: kept, total: undefined } };
}
