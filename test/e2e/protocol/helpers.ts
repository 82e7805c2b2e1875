import { createParser } from "eventsource-parser";
import { expect, onTestFinished } from "vitest";
import { textOf } from "../../support/clients.ts";
import { eventually } from "../../support/workspace.ts";

export const META = "io.modelcontextprotocol/";
export const EVERYTHING = ["resources", "prompts", "sampling", "elicitation", "roots"];
export const CAN_ANSWER = { sampling: {}, elicitation: { form: {}, url: {} }, roots: { listChanged: true } };
export const JSON_TYPE = { "content-type": "application/json" };
export const SSE_TYPE = { "content-type": "text/event-stream" };
export const MiB = 2 ** 20;

export const rpc = (members) => JSON.stringify({ jsonrpc: "2.0", ...members });
/** A response around a result that is given as text, so that a test chooses its very bytes. */
export const resultText = (id, result) => `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${result}}`;

/** Sends a tool call whose arguments are given as text. */
export function callWithText(client, name, argumentsText) {
  const [body, headers] = client.compose("tools/call", { name, arguments: "ARGUMENTS" });
  return client.post(
    JSON.stringify(body).replace('"ARGUMENTS"', () => argumentsText),
    headers,
  );
}

/** A response that is read as it arrives. */
export function follow(open) {
  const connection = new AbortController();
  const stream = {
    messages: [],
    text: "",
    hasEnded: false,
    close: () => connection.abort(),
    methods: () => stream.messages.flatMap(({ method }) => method ?? []),
    /** The first message with this method, once it has come. */
    heard: (method) =>
      eventually(() => {
        expect(stream.methods()).toContain(method);
        return stream.messages.find((message) => message.method === method);
      }),
    response: open(connection.signal),
  };
  const parser = createParser({ onEvent: ({ data }) => stream.messages.push(JSON.parse(data)) });
  stream.ended = stream.response
    .then(async ({ body, headers }) => {
      for await (const text of body.pipeThrough(new TextDecoderStream())) {
        stream.text += text;
        parser.feed(text);
      }
      if (headers.get("content-type") === "application/json") stream.messages.push(JSON.parse(stream.text));
    })
    .catch(() => undefined)
    .then(() => {
      stream.hasEnded = true;
      return stream.messages.at(-1);
    });
  onTestFinished(stream.close);
  return stream;
}

export function followRequest(client, method, params) {
  const [body, headers] = client.compose(method, params);
  return Object.assign(
    follow((signal) => client.fetch(body, headers, { signal })),
    { id: body.id },
  );
}

/** The stream on which a client of this era hears of changes, once it is open. */
export async function watch(client, era, notifications = { toolsListChanged: true }) {
  const stream =
    era === "modern"
      ? followRequest(client, "subscriptions/listen", { notifications })
      : follow((signal) => client.fetch(undefined, { accept: "text/event-stream" }, { method: "GET", signal }));
  expect((await stream.response).status).toBe(200);
  if (era === "modern") await stream.heard("notifications/subscriptions/acknowledged");
  return stream;
}

/** Gives a mock server the stream of its era for what it says unprompted. */
export function broadcaster(server) {
  const streams = new Set();
  const open = (request, tag) => {
    const stream = { ...request.stream(), tag };
    streams.add(stream);
    request.response.on("close", () => streams.delete(stream));
    return stream;
  };
  server.on.GET = (request) => void open(request, {});
  server.on["subscriptions/listen"] = (request) => {
    const tag = { _meta: { [`${META}subscriptionId`]: request.id } };
    const { notifications } = request.params;
    open(request, tag).notify("notifications/subscriptions/acknowledged", { notifications, ...tag });
  };
  return {
    streams,
    async notify(method, params) {
      await eventually(() => expect(streams.size).toBeGreaterThan(0));
      for (const { notify, tag } of streams) notify(method, { ...params, ...tag });
    },
  };
}

/** A server's failure is a tool result that a model can read. */
export function expectFailure({ status, result }, words) {
  expect(status).toBe(200);
  expect(result?.isError).toBe(true);
  expect(textOf(result)).toMatch(words);
}
