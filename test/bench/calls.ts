import { startGateway } from "../support/gateway.ts";
import { inTurns, measure, openSession, printTable } from "./load.ts";
import { startCivic, startFloor, startServer, wicketSubject, withoutWrite } from "./subjects.ts";

const WARM_UP_MS = 4000;
const TURNS = { rounds: 5, ms: 2000 };

/** What a call costs through Wicket, beside the server alone, the floor and a proxy that records nothing. */
export async function benchCalls(gateway) {
  const server = await startServer();
  const floor = await startFloor(server, gateway);
  const subjects = [server, floor, await wicketSubject("Wicket", gateway, server), await withoutWrite(floor)];
  await startCivic(server).then(
    (civic) => subjects.push(civic),
    (error) => console.log(`Civic's server is left out: ${error.message}`),
  );
  for (const subject of subjects) await measure(subject, 32, WARM_UP_MS);
  const single = await inTurns(subjects, 1, TURNS);
  const few = await inTurns(subjects, 4, TURNS);
  const many = await inTurns(subjects, 32, TURNS);

  const added = (index) => single[index].p50 - single[0].p50;
  printTable(
    [
      "Tool calls, times in ms",
      "p50",
      "added",
      "p99",
      "calls/s",
      "calls/s at 4",
      "p50 at 32",
      "p99 at 32",
      "calls/s at 32",
      "CPU a call at 32",
    ],
    subjects.map(({ name }, index) => {
      const [one, busy] = [single[index], many[index]];
      const alone = [one.p50, added(index), one.p99, one.perSecond];
      return [name, ...alone, few[index].perSecond, busy.p50, busy.p99, busy.perSecond, busy.cpu];
    }),
  );
  const [ofFloor, ofWicket, ofBare, ofCivic] = subjects
    .map((_, index) => ({
      added: added(index),
      p50: single[index].p50,
      calls: many[index].perSecond,
    }))
    .slice(1);
  const times = (key, one, other) => `${(one[key] / other[key]).toFixed(2)} ×`;
  console.log(
    `Wicket adds ${times("added", ofWicket, ofFloor)} the floor's p50, and carries ${times("calls", ofWicket, ofFloor)} its calls.`,
  );
  console.log(`A Worker that only forwards carries ${times("calls", ofBare, ofFloor)} the floor's calls.`);
  if (ofCivic)
    console.log(
      `Wicket has ${times("p50", ofWicket, ofCivic)} Civic's p50, and carries ${times("calls", ofWicket, ofCivic)} its calls.`,
    );
}

/** What the flow rule adds to a call whose result has 2 kB of outside text, with addresses and links in it. */
export async function benchGuard(gateway) {
  const server = await startServer();
  const subjects = [
    { ...server, sessions: [await openSession(`${server.origin}/mcp?mail`)] },
    await wicketSubject("Basic", gateway, server, { query: "&mail" }),
    await wicketSubject("Guarded", gateway, server, { query: "&mail", policy: { flow: { trust: ["example.com"] } } }),
  ];
  for (const subject of subjects) await measure(subject, 32, WARM_UP_MS);
  const [single, many] = [await inTurns(subjects, 1, { rounds: 15, ms: 700 }), await inTurns(subjects, 32, TURNS)];
  const added = (index) => single[index].p50 - single[0].p50;
  printTable(
    ["A result of 2 kB, times in ms", "p50", "added", "calls/s at 32", "CPU a call at 32"],
    subjects.map(({ name }, index) => [name, single[index].p50, added(index), many[index].perSecond, many[index].cpu]),
  );
  console.log(`A guarded call adds ${(added(2) / added(1)).toFixed(2)} × what a basic one adds.`);
}

/** Whether that cost depends on the size of the workspace. Each size has a runtime of its own, so that none slows another. */
export async function benchScale() {
  const server = await startServer();
  const gateways = [];
  const sized = async (name, size) => {
    gateways.push(await startGateway());
    return wicketSubject(name, gateways.at(-1), server, size);
  };
  const crowded = await sized("1 of 1,000 agents", { agents: 1000 });
  await compare("Size of the workspace", [
    await sized("10 tools, 1 agent"),
    await sized("5,000 tools", { tools: 5000 }),
    { ...crowded, sessions: crowded.sessions.slice(0, 1) },
    await sized("32 agents in rotation", { agents: 32 }),
    await sized("1,000 agents in rotation", { agents: 1000 }),
    { ...(await startFloor(server, gateways[0])), name: "Floor, 1 object" },
    { ...(await startFloor(server, gateways[0], 1000)), name: "Floor, 1,000 in rotation" },
  ]);
  for (const gateway of gateways) await gateway.stop();
}

export async function compare(title, subjects) {
  for (const subject of subjects) await measure(subject, 32, WARM_UP_MS);
  const turns = { rounds: 3, ms: TURNS.ms };
  const [single, many] = [await inTurns(subjects, 1, turns), await inTurns(subjects, 32, turns)];
  printTable(
    [title, "p50", "× first", "calls/s at 32", "CPU a call", "× first"],
    subjects.map(({ name }, index) => [
      name,
      single[index].p50,
      single[index].p50 / single[0].p50,
      many[index].perSecond,
      many[index].cpu,
      many[index].cpu / many[0].cpu,
    ]),
  );
}
