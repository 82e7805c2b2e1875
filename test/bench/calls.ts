import { inTurns, measure, printTable } from "./load.ts";
import { startCivic, startFloor, startServer, wicketSubject } from "./subjects.ts";

const WARM_UP_MS = 4000;
const TURNS = { rounds: 5, ms: 2000 };

/** What a call costs through Wicket, beside the server alone, the floor and a proxy that records nothing. */
export async function benchCalls(gateway) {
  const server = await startServer();
  const subjects = [server, await startFloor(server, gateway), await wicketSubject("Wicket", gateway, server)];
  await startCivic(server).then(
    (civic) => subjects.push(civic),
    (error) => console.log(`Civic's server is left out: ${error.message}`),
  );
  for (const subject of subjects) await measure(subject, 32, WARM_UP_MS);
  const [single, many] = [await inTurns(subjects, 1, TURNS), await inTurns(subjects, 32, TURNS)];

  const added = (index) => single[index].p50 - single[0].p50;
  printTable(
    [
      "Tool calls, times in ms",
      "p50",
      "added",
      "p99",
      "calls/s",
      "p50 at 32",
      "p99 at 32",
      "calls/s at 32",
      "CPU a call at 32",
    ],
    subjects.map(({ name }, index) => {
      const [one, busy] = [single[index], many[index]];
      return [name, one.p50, added(index), one.p99, one.perSecond, busy.p50, busy.p99, busy.perSecond, busy.cpu];
    }),
  );
  const times = (index) => (many[2].perSecond / many[index].perSecond).toFixed(2);
  console.log(
    `Wicket adds ${(added(2) / added(1)).toFixed(2)} × the floor's p50, and carries ${times(1)} × its calls.`,
  );
  if (many[3]) console.log(`Wicket carries ${times(3)} × Civic's calls.`);
}

/** Whether that cost depends on the size of the workspace. */
export async function benchScale(gateway) {
  const server = await startServer();
  const sizes = {
    "10 tools, 1 agent": {},
    "5,000 tools": { tools: 5000 },
    "32 agents": { agents: 32 },
    "1,000 agents": { agents: 1000 },
  };
  const subjects = [];
  for (const [name, size] of Object.entries(sizes)) subjects.push(await wicketSubject(name, gateway, server, size));
  // The same workspace again, with one agent calling and the others only existing.
  subjects.push({ ...subjects.at(-1), name: "1 of 1,000 agents", sessions: subjects.at(-1).sessions.slice(0, 1) });
  await compare("Size of the workspace", subjects);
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
