import { expect, test } from "vitest";
import { cliFor, scratchFile, startCli } from "../support/cli.ts";
import { textOf } from "../support/clients.ts";
import { protectedServer } from "../support/protected-server.ts";
import { signInThrough } from "../support/sign-in.ts";
import { eventually, guarded, newWorkspace, OPEN } from "../support/workspace.ts";

test("server add says that a sign-in is needed, and server connect waits for it", async () => {
  const [{ server }, space] = [await protectedServer(), await newWorkspace({ policy: OPEN })];
  const wicket = cliFor(space);
  expect((await wicket.must(`server add notes ${server.url}`)).text).toContain("wicket server connect notes");

  const connecting = startCli(["server", "connect", "notes"], { workspace: space.id });
  await signInThrough(await eventually(() => /http\S+state=\S+(?=\n)/.exec(connecting.stderr)[0], 60_000));
  expect([(await connecting.closed)[0], connecting.stdout]).toEqual([0, "Connected the server notes, with 1 tool.\n"]);
  const client = await space.agent.raw();
  expect(textOf((await client.call("whoami")).result)).toBe("alice");

  await wicket.must("server disconnect notes");
  expect((await wicket.must("server list")).stdout).toContain("connect_needed");
});

test("an agent gets headers of its own from the environment", async () => {
  const { server, space, client } = await guarded(["t"], OPEN);
  await cliFor(space).must("server connect main --agent agent --header-env X-Key=OWN_KEY", {
    env: { OWN_KEY: "the-agent's" },
  });
  await client.call("t");
  expect(server.calls[0].headers["x-key"]).toBe("the-agent's");
});

test("a workspace is exported to a file and imported from it", async () => {
  const [{ space }, copy] = [await guarded(["t"], OPEN), await newWorkspace()];
  const file = scratchFile("workspace.json", (await cliFor(space).must("workspace export")).stdout);
  await cliFor(copy).must(["workspace", "import", file]);
  expect(await (await copy.agent.raw()).toolNames()).toEqual(["t"]);
  expect((await cliFor(copy).must("reseal --json")).json.resealed).toBe(0);
});
