import { beforeAll, expect, test } from "vitest";
import { ERAS, PAIRINGS } from "../support/clients.ts";
import { mockServer } from "../support/mock-server.ts";
import { startStrict } from "../support/strict-gateway.ts";
import { eventually, guarded, newWorkspace, tally, times } from "../support/workspace.ts";
import { chance, report, sized } from "./run.ts";

const TIMEOUT_SECONDS = 2;
/** Left alone, these servers never finish. This only tells a call that ends from one that does not. */
const PATIENCE_MS = TIMEOUT_SECONDS * 1000 + 20_000;
const PROGRESS = { _meta: { progressToken: "p" } };

const begin = (response, type) => response.writeHead(200, { "content-type": type });
const event = (message) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;
const progress = (size) =>
  event({ method: "notifications/progress", params: { progressToken: "p", progress: 1, message: "x".repeat(size) } });

function drip(response, text) {
  const timer = setInterval(() => response.write(text), 50);
  response.on("close", () => clearInterval(timer));
}

function pour(response, text) {
  const fill = () => {
    while (response.write(text));
  };
  response.on("drain", fill);
  fill();
}

const noise = ({ below }) => Buffer.from(Array.from({ length: 1 + below(4000) }, () => below(256)));

const MISBEHAVIOURS = {
  hangs: () => {},
  hangs_after_headers: (response) => begin(response, "text/event-stream").flushHeaders(),
  resets: (response) => response.socket.resetAndDestroy(),
  resets_midway: (response) => begin(response, "application/json").write('{"jsonrpc":', () => response.destroy()),
  trickles_headers: ({ socket }) => socket.write("HTTP/1.1 200 OK\r\nx-slow: ", () => drip(socket, "x")),
  trickles_json: (response) => drip(begin(response, "application/json"), " "),
  trickles_progress: (response) => drip(begin(response, "text/event-stream"), progress(1)),
  pings_without_end: (response) => drip(begin(response, "text/event-stream"), event({ id: 1, method: "ping" })),
  pours_progress: (response) => pour(begin(response, "text/event-stream"), progress(10_000)),
  pours_json: (response) => pour(begin(response, "application/json"), " ".repeat(65_536)),
  pours_one_event: (response) => pour(begin(response, "text/event-stream"), "data: x".repeat(10_000)),
  sends_no_http: ({ socket }, choices) => socket.end(noise(choices)),
  sends_no_json: (response, choices) => begin(response, "application/json").end(noise(choices)),
  sends_no_events: (response, choices) => begin(response, "text/event-stream").end(noise(choices)),
  sends_broken_gzip: (response, choices) => response.writeHead(200, { "content-encoding": "gzip" }).end(noise(choices)),
  answers_another_id: (response) => begin(response, "text/event-stream").end(event({ id: "other", result: {} })),
  fails: (response, choices) => response.writeHead(choices.pick([429, 500, 502, 503])).end(noise(choices)),
};

let gateway;
beforeAll(async () => {
  gateway = await startStrict();
  return gateway.stop;
});

function send(client, name, signal = AbortSignal.timeout(PATIENCE_MS)) {
  return client.fetch(...client.compose("tools/call", { name, arguments: {}, ...PROGRESS }), { signal });
}

/** The rule that ended a call, read without keeping what came before it. */
async function endOf(response) {
  let tail = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) tail = (tail + text).slice(-2000);
  return /"isError":true/.test(tail) ? /"rule":"([^"]*)"/.exec(tail)?.[1] : tail;
}

const expectHungUpOn = (server) =>
  eventually(() => {
    const open = server.calls.filter(({ response }) => !response.closed && !response.writableEnded);
    expect(open.map(({ params }) => params.name)).toEqual([]);
  });

test.each(PAIRINGS.filter(({ client, server }) => sized(true, client === server)))(
  "a $server server that misbehaves fails a $client client's calls, once each, while another server works",
  async ({ client: era, server: serverEra }) => {
    const names = Object.keys(MISBEHAVIOURS);
    const [bad, good] = await Promise.all([mockServer(names, { era: serverEra }), mockServer(["works"])]);
    const choices = chance(`${era} ${serverEra}`);
    bad.on["tools/call"] = ({ params, response }) => void MISBEHAVIOURS[params.name](response, choices);
    const repeats = sized(3, 1);
    const limited = { rate_limit: { max: repeats, window: 600 } };
    const space = await newWorkspace({
      gateway,
      servers: { bad: { url: bad.url, timeout: TIMEOUT_SECONDS }, good },
      policy: { default: "deny", tools: { works: {}, ...Object.fromEntries(names.map((name) => [name, limited])) } },
    });
    const client = await space.agent.raw(era);

    let isOver = false;
    const working = (async () => {
      const outcomes = [];
      while (!isOver) outcomes.push(await client.outcome("works"));
      return outcomes;
    })();
    const endings = () => Promise.all(names.map(async (name) => [name, await endOf(await send(client, name))]));
    try {
      for (let round = 0; round < repeats; round++)
        expect(await endings()).toEqual(names.map((name) => [name, "(server failed)"]));
      // A call that may have run stays counted.
      expect(await endings()).toEqual(names.map((name) => [name, `/tools/${name}/rate_limit`]));
    } finally {
      isOver = true;
    }
    expect(tally(await working)).toEqual({ allowed: good.calls.length });

    const onceEach = Object.fromEntries(names.map((name) => [name, repeats]));
    expect(tally(bad.calls.map(({ params }) => params.name))).toEqual(onceEach);
    await expectHungUpOn(bad);
    const rows = await space.loggedCalls(names.length * repeats, "server=bad&outcome=allowed");
    expect(tally(rows.map(({ tool }) => tool))).toEqual(onceEach);
    expect(rows.filter(({ status }) => status !== "unknown" && status !== "error")).toEqual([]);
    report({ misbehaviours: names.length, failedCalls: bad.calls.length, goodCalls: good.calls.length });
  },
);

test.each(ERAS)("an endless stream ends at its timeout though the %s client has stopped reading", async (era) => {
  const settings = { timeout: TIMEOUT_SECONDS };
  const options = { gateway, settings, client: era, server: era };
  const { server, space, client } = await guarded(["pours"], { default: "allow" }, options);
  server.on["tools/call"] = ({ response }) => void MISBEHAVIOURS.pours_progress(response);
  const unread = await send(client, "pours", null);
  await expectHungUpOn(server);
  expect(await space.loggedCalls(1)).toMatchObject([{ status: "unknown" }]);
  await unread.body.cancel();
});

test("a server that hangs in the handshake costs no budget", async () => {
  const policy = { default: "allow", all_tools: { rate_limit: { max: 5, window: 600 } } };
  const { server, space, client } = await guarded(["a"], policy, { gateway, settings: { timeout: TIMEOUT_SECONDS } });
  server.on.initialize = () => {};
  expect(tally(await times(5, async () => endOf(await send(client, "a"))))).toEqual({ "(server failed)": 5 });
  expect(tally((await space.loggedCalls(5)).map(({ status }) => status))).toEqual({ not_sent: 5 });
  expect((await space.must("GET", "/budgets")).budgets.filter(({ used }) => used !== "0")).toEqual([]);
});
