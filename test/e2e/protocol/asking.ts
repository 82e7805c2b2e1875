import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { says } from "../../support/mock-server.ts";
import { CAN_ANSWER } from "./helpers.ts";

const requestedSchema = { type: "object", properties: { name: { type: "string" } } };

export const QUESTIONS = {
  sampling: { method: "sampling/createMessage", params: { messages: [], maxTokens: 10 } },
  roots: { method: "roots/list", params: {} },
  form: { method: "elicitation/create", params: { message: "Who?", requestedSchema } },
  url: { method: "elicitation/create", params: { mode: "url", message: "Sign in.", url: "https://sign-in.example/" } },
};

export const ANSWERS = {
  sampling: { role: "assistant", model: "m", content: { type: "text", text: "Paris" } },
  roots: { roots: [{ uri: "file:///project" }] },
  form: { action: "accept", content: { name: "Ada" } },
  url: { action: "accept" },
};

/**
 * Makes a mock server's calls ask these kinds of question, round by round and in the way of its era, and then answer
 * with all that they were told. A call's arguments go into its questions. `afterRound` may write to a legacy stream.
 */
export function ask(server, rounds, afterRound = undefined) {
  const questionOf = (kind, args) => ({ ...QUESTIONS[kind], params: { ...QUESTIONS[kind].params, ...args } });

  const inRounds = ({ params: { arguments: args, requestState = '{"round":0}', inputResponses } }) => {
    const { round, answers: earlier } = JSON.parse(requestState);
    const answers = { ...earlier, ...inputResponses };
    if (round === rounds.length) return says(JSON.stringify(answers));
    return {
      resultType: "input_required",
      inputRequests: Object.fromEntries(rounds[round].map((kind) => [kind, questionOf(kind, args)])),
      requestState: JSON.stringify({ round: round + 1, answers }),
    };
  };

  const waiting = [];
  server.before = ({ method, message }) =>
    void (method === undefined && waiting[message.id]?.(message.result ?? message.error));
  const onStream = async (request) => {
    const stream = request.stream();
    const answers = {};
    const askOne = async (kind) => {
      const { method, params } = questionOf(kind, {
        ...request.params.arguments,
        ...(kind === "url" && { elicitationId: "e1" }),
      });
      answers[kind] = await new Promise((resolve) => stream.write({ id: waiting.push(resolve) - 1, method, params }));
    };
    for (const kinds of rounds) {
      await Promise.all(kinds.map(askOne));
      afterRound?.(stream, request);
    }
    stream.end(says(JSON.stringify(answers)));
  };

  server.on["tools/call"] = server.era === "modern" ? inRounds : onStream;
}

/** The official client of an era, which answers everything. `vary` may change an answer. */
export async function answeringClient(agent, era, vary = () => ({})) {
  const asked = [];
  const prepare = (client) => {
    for (const [schema, kind] of [
      [CreateMessageRequestSchema, "sampling"],
      [ListRootsRequestSchema, "roots"],
      [ElicitRequestSchema, "form"],
    ]) {
      client.setRequestHandler(era === "modern" ? QUESTIONS[kind].method : schema, async ({ params = {} }) => {
        asked.push(params);
        return { ...ANSWERS[params.mode === "url" ? "url" : kind], ...(await vary(params)) };
      });
    }
  };
  return { asked, client: await agent.official(era, { capabilities: CAN_ANSWER, prepare }) };
}
