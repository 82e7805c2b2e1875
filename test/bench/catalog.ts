const SERVERS = 100;
const TOOLS_OF_A_SERVER = 1000;
const ROUNDS = 21;

const VERBS = ["get", "list", "create", "update", "delete", "run", "refund", "search", "send", "rotate", "restart"];
const THINGS = ["invoice", "cluster", "message", "backup", "user", "pipeline", "secret", "memory", "domain"];

const SEARCHES: [title: string, query: Record<string, string>][] = [
  ["a word in one tool", { q: wordOf(54_321) }],
  ["a word in none", { q: "zebra" }],
  ["two words of a name", { q: "restart cluster" }],
  ["a word in every name", { q: "cloud" }],
  ["the start of that word", { q: "clo" }],
  ["a word in every description", { q: "project" }],
  ["five such words", { q: "project details account results region" }],
  ["one of them, filtered", { q: "project", category: "Destructive", server: "bench-99" }],
  ["its last page", { q: "project", offset: "9950" }],
  ["a filter alone", { severity: "Critical" }],
];

interface Gateway {
  url: string;
  adminToken: string;
}

/** A made-up word for each number. */
function wordOf(number: number): string {
  return Array.from(String(number), (digit) => `${"bdfgklmnpt"[Number(digit)]}o`).join("");
}

function toolOf(index: number): object {
  const [verb, thing] = [VERBS[index % VERBS.length], THINGS[index % THINGS.length]];
  return {
    name: `cloud_${verb}_${thing}_${wordOf(index)}`,
    description:
      `Use this to ${verb} a ${thing} of the project ${wordOf(index % 977)} and return its details. ` +
      "Results depend on the region of the account.",
    inputSchema: { type: "object", properties: { id: { type: "string" }, owner: { type: "string" } } },
  };
}

async function fetched(url: string, init?: RequestInit): Promise<{ total: number; has_more: boolean }> {
  const response = await fetch(url, init);
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
  return response.json();
}

/** Loads 100,000 tools, and prints the time from asking `/tools.json` to having read a page of 50. */
export async function benchCatalog({ url, adminToken }: Gateway): Promise<void> {
  const loadStart = performance.now();
  for (let server = 0; server < SERVERS; server++) {
    const tools = Array.from({ length: TOOLS_OF_A_SERVER }, (_, index) => toolOf(server * TOOLS_OF_A_SERVER + index));
    await fetched(`${url}/api/catalog/servers/bench-${server}`, {
      method: "PUT",
      headers: { authorization: `Bearer ${adminToken}` },
      body: JSON.stringify({ tools }),
    });
  }
  const size = (SERVERS * TOOLS_OF_A_SERVER).toLocaleString("en-US");
  console.log(`Catalogue of ${size} tools, imported in ${((performance.now() - loadStart) / 1000).toFixed(0)} s`);

  for (const [title, query] of SEARCHES) {
    const times: number[] = [];
    let matches = "";
    for (let round = 0; round < ROUNDS; round++) {
      const start = performance.now();
      const { total, has_more } = await fetched(`${url}/tools.json?${new URLSearchParams(query)}`);
      times.push(performance.now() - start);
      matches = `${total.toLocaleString("en-US")}${has_more ? "+" : ""}`;
    }
    times.sort((a, b) => a - b);
    const [median, slowest] = [times[ROUNDS >> 1], times.at(-1)].map((time) => time?.toFixed(1).padStart(5));
    console.log(`${title.padStart(32)}: median ${median} ms, slowest ${slowest} ms, ${matches} found`);
  }
}
