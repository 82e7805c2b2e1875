import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { messageOf, visible } from "../../json/text.ts";
import { Exit, Failure } from "../failure.ts";

const STEPS: [title: string, tool: string, times: number][] = [
  ["An allowed tool", "sessions", 1],
  ["A tool limited to 10 calls a minute", "system_release_memory", 11],
  ["A hidden tool", "system_clear_old_sessions", 1],
  ["A denied tool", "system_reboot", 1],
  ["A tool that the policy does not name", "site_create", 1],
];

/** Plays an agent against the demo workspace, with the official client, and prints what it is told. */
export async function tour(url: string, key: string): Promise<void> {
  const client = new Client({ name: "wicket-demo", version: "1" });
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers: { authorization: `Bearer ${key}` } },
  });
  await client.connect(transport).catch((error: Error) => {
    throw new Failure(
      `Could not connect to ${url}: ${messageOf(error.cause ?? error)}. Is npm start running?`,
      Exit.unreachable,
    );
  });
  const { tools } = await client.listTools();
  console.log(`The agent sees: ${visible(tools.map(({ name }) => name).join(", "))}`);
  for (const [title, tool, times] of STEPS) {
    console.log(`\n${title}: ${tool}`);
    for (let count = 1; count <= times; count++) {
      const answer = await call(client, tool);
      if (count === 1 || count >= times - 1) console.log(`  ${times > 1 ? `call ${count}: ` : ""}${visible(answer)}`);
    }
  }
  await transport.terminateSession();
  await client.close();
}

async function call(client: Client, name: string): Promise<string> {
  try {
    const { content, isError } = (await client.callTool({ name })) as CallToolResult;
    return `${isError ? "refused" : "ran"}: ${content.map((block) => (block.type === "text" ? block.text : "")).join(" ")}`;
  } catch (error) {
    return `refused: ${messageOf(error)}`;
  }
}
