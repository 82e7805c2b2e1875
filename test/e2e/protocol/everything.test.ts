import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ERAS, textOf } from "../../support/clients.ts";
import { startSdkServer } from "../../support/sdk-server.ts";
import { newWorkspace, OPEN } from "../../support/workspace.ts";
import { answeringClient } from "./asking.ts";
import { EVERYTHING } from "./helpers.ts";

/** The reference server's own transports listen on every interface, so it is served from here, on loopback. */
async function connect(era) {
  // It complains when it asks for the roots of a session that was only opened to list its tools.
  vi.spyOn(console, "error").mockImplementation(() => undefined);
  const cleanups = [];
  const { url, close } = await startSdkServer("legacy", () => {
    const { server, cleanup } = createServer();
    cleanups.push(cleanup);
    return server;
  });
  onTestFinished(async () => {
    for (const cleanup of cleanups) cleanup();
    await close();
  });
  const space = await newWorkspace({ servers: { everything: { url, expose: EVERYTHING } }, policy: OPEN });
  const { client } = await answeringClient(space.agent, era);
  const call = (name, args = {}, options = {}) =>
    client.callTool({ name, arguments: args }, ...(era === "legacy" ? [undefined] : []), options);
  return { client, call };
}

describe.each(ERAS)("the official %s client and the reference server", (era) => {
  test("tools, with structured output, images, links and progress", async () => {
    const { client, call } = await connect(era);
    expect(client.getInstructions()).toMatch(/Everything/);
    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toContain("trigger-sampling-request");
    expect(names).not.toContain("simulate-research-query");

    expect(textOf(await call("get-sum", { a: 2, b: 3 }))).toContain("5");
    expect((await call("get-structured-content", { location: "Chicago" })).structuredContent).toHaveProperty(
      "temperature",
    );
    expect((await call("get-tiny-image")).content.map(({ type }) => type)).toContain("image");
    const link = (await call("get-resource-links", { count: 1 })).content.find(({ type }) => type === "resource_link");
    expect((await client.readResource({ uri: link.uri })).contents[0].uri).toBe(link.uri);

    const steps = [];
    await call(
      "trigger-long-running-operation",
      { duration: 0.6, steps: 3 },
      { onprogress: ({ progress }) => steps.push(progress) },
    );
    // The clients may drop the report that arrives with the result, and the modern one adds its own for each round.
    expect(steps).toEqual(expect.arrayContaining([1, 2]));
  });

  test("sampling, elicitation and roots", async () => {
    const { call } = await connect(era);
    expect(textOf(await call("trigger-sampling-request", { prompt: "Capital?" }))).toContain("Paris");
    expect(textOf(await call("trigger-elicitation-request"))).toContain("Ada");
    expect(textOf(await call("get-roots-list"))).toContain("file:///project");
  });

  test("resources, templates, prompts and completions", async () => {
    const { client } = await connect(era);
    const [{ uri }] = (await client.listResources()).resources;
    expect((await client.readResource({ uri })).contents[0].text).toBeTruthy();
    expect((await client.listResourceTemplates()).resourceTemplates).not.toEqual([]);
    expect((await client.listPrompts()).prompts.map(({ name }) => name)).toContain("args-prompt");
    const { messages } = await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } });
    expect(messages[0].content.text).toContain("Oslo");
    const ref = { type: "ref/prompt", name: "completable-prompt" };
    const { completion } = await client.complete({ ref, argument: { name: "department", value: "Eng" } });
    expect(completion.values).toEqual(["Engineering"]);
  });
});
