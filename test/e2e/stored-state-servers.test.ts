// What has been stored of servers since 0.2.0: reviews, sessions, tunnels, sign-ins, applied files and the catalogue.
import { beforeAll, describe, expect, test } from "vitest";
import { archivesSince, openState } from "../fixtures/stored-state/open.ts";
import { signInAs } from "../fixtures/stored-state/outside.ts";
import { apiAt } from "../fixtures/stored-state/steps.ts";
import { withTunnel } from "../fixtures/stored-state/tunnel.ts";
import { textOf } from "../support/clients.ts";
import { eventually } from "../support/workspace.ts";

// Within each part, the first test reads what the others go on to change.
describe.each(archivesSince("0.2.0"))("%s", (archive) => {
  let opened;
  beforeAll(async () => {
    opened = await openState(archive);
    return opened.close;
  });

  describe("servers", () => {
    const part = () => opened.part("servers");

    test("the API gives the same servers, reviews, tunnels and agents", () => part().expectSameReplies());

    test("a secret header is masked in a result, and a plain one is not", async () => {
      const { result } = await (await part().clientOf("agent")).call("echo", { headers: ["x-key", "x-mode"] });
      expect(textOf(result)).toBe("[redacted] the-plain-read-only-mode");
    });

    test("what was declined stays so after a new listing, and a suspended agent stays stopped", async () => {
      const { must, clientOf } = part();
      await must("POST", "/servers/main/refresh");
      const client = await clientOf("agent");
      expect(await client.outcome("declined")).toBe("held");
      expect((await client.request("server/discover")).result.instructions).toContain("The first instructions.");
      expect((await must("GET", "/servers/main/changes")).removed).toMatchObject([{ name: "removed" }]);
      expect(await (await clientOf("stopped")).outcome("forecast")).toBe("suspended");
    });

    test("an old session keeps its cookie and its own tool, and a link leads to the server that gave it", async () => {
      const { must, clientOf, session, upstreamSession, link } = part();
      await must("POST", "/servers/main/refresh");
      const client = await clientOf("agent", "legacy");
      client.headers["mcp-session-id"] = session;
      expect(await client.outcome("orders")).toBe("allowed");
      expect(opened.server.calls.at(-1).headers).toMatchObject({
        "mcp-session-id": upstreamSession,
        cookie: `replica=${upstreamSession}`,
      });
      expect((await client.request("resources/read", { uri: link })).result.contents[0].text).toBe("from /second");
    });

    test("tool search finds a tool by its description", async () => {
      const { result } = await (await part().clientOf("searcher")).call("find_tools", { query: "weather" });
      expect(result.structuredContent.tools).toMatchObject([{ name: "forecast" }]);
    });

    test("the tunnel's old token connects it, and a call goes through", async () => {
      const { clientOf, keys } = part();
      const { gateway, server } = opened;
      const client = await clientOf("agent");
      expect(await client.toolNames()).toContain("behind_tunnel");
      const tunnel = { gateway, name: "private", token: keys.tunnel, url: new URL("/private", server.url).href };
      const { result } = await withTunnel(tunnel, () => client.call("behind_tunnel"));
      expect(textOf(result)).toBe("ran behind_tunnel");
    });
  });

  describe("sign-ins at a server", () => {
    const part = () => opened.part("signIns");
    /** Whose token the server got, or what the agent was told. */
    async function ownerFor(agent) {
      const { outcome, result } = await (await part().clientOf(agent)).call("whoami");
      return outcome === "allowed" ? opened.server.calls.at(-1).owner : textOf(result);
    }

    test("each credential is in the condition that it was in", async () => {
      await part().expectSameReplies();
      expect([await ownerFor("brief"), await ownerFor("lost")]).toEqual([
        "brief",
        expect.stringContaining("reconnect needed"),
      ]);
    });

    test("the workspace's expired token is renewed, with the stored client and refresh token", async () => {
      expect(await ownerFor("agent")).toBe("workspace");
      const { client_id, client_secret } = part().client;
      const [renewal] = opened.server.sentTo("/token");
      expect(renewal.body).toContain("grant_type=refresh_token");
      expect(renewal.headers.authorization).toBe(`Basic ${btoa(`${client_id}:${client_secret}`)}`);
    });

    test("a sign-in that had begun can be finished", async () => {
      await signInAs("waiting", part().link, opened.gateway);
      expect(await ownerFor("waiting")).toBe("waiting");
    });

    test("a new sign-in uses the remembered client and parameters", async () => {
      const { must, later, client } = part();
      const { url } = await must("POST", "/servers/main/connect", { agent: later });
      expect(await signInAs("later", url, opened.gateway)).toMatchObject({
        client_id: client.client_id,
        access_type: "offline",
      });
    });
  });

  describe("a workspace from files", () => {
    const part = () => opened.part("applied");

    test("the API gives the same settings, applied items, groups, history and audit trail", () =>
      part().expectSameReplies());

    test("the same files change only what was edited by hand, which is a conflict, and their warning stays accepted", async () => {
      const { must, api, files, variables } = part();
      const plan = await must("POST", "/plan", { files, strict: true });
      expect(plan.changes).toMatchObject([{ kind: "policy", name: "edited", conflict: expect.anything() }]);
      expect(plan.warnings).toEqual([]);
      const { text } = await must("GET", "/policy");
      const warningsOf = async (policy) => (await must("POST", "/policy/check", policy)).warnings;
      expect([await warningsOf(text), await warningsOf(text.split("acknowledged_warnings")[0])]).toMatchObject([
        [],
        [{}],
      ]);
      expect((await api("POST", "/apply", { files, variables })).status).toBe(409);
    });

    test("an export names the variable, and the server gets its value", async () => {
      const { must, clientOf, variables } = part();
      expect((await must("GET", "/export/files")).files["servers.yaml"]).toMatch(/Bearer \$\{MAIN_TOKEN\}/);
      await (await clientOf("agent")).call("ping");
      expect(opened.server.calls.at(-1).headers.authorization).toBe(`Bearer ${variables.MAIN_TOKEN}`);
    });

    test("a limit in shadow mode would refuse the third call", async () => {
      const { must, clientOf } = part();
      await (await clientOf("agent")).call("ping");
      await eventually(async () => {
        const { calls } = await must("GET", "/calls");
        expect(calls.map(({ would_outcome }) => would_outcome)).toEqual(["rate_limited", undefined, undefined]);
      });
    });

    test("a deleted policy can be restored", async () => {
      const { must } = part();
      await must("POST", "/policies/deleted/rollback", { revision: 1 });
      expect((await must("GET", "/policies/deleted")).text).toContain("Deleted since.");
    });
  });

  describe("the catalogue", () => {
    const must = (...request) => apiAt(opened.gateway, "/catalog")(...request);
    const facts = () => opened.facts.parts.catalog;
    const statusOf = async (name) => (await must("GET", "/registries")).registries.find((each) => each.name === name);
    const statesIn = async (name) =>
      (await must("GET", `/registries/${name}/entries`)).entries.map(({ state }) => state);

    test("a registry has its schedule and its entries, and a server its history", async () => {
      const { synced, entries, page, history } = facts();
      expect(await statusOf(synced.name)).toMatchObject(synced);
      expect(await must("GET", `/registries/${synced.name}/entries`)).toMatchObject(entries);
      expect(history).toHaveLength(2);
      expect((await (await fetch(`${opened.gateway.url}${page}.json`)).json()).history).toMatchObject(history);
      expect((await must("GET", "/tools?q=purge")).tools).toMatchObject([{ name: "purge_mail" }]);
    });

    test("a sync that was under way goes on from its cursor", async () => {
      const { unfinished } = facts();
      // The alarm of a state that was only just made is still minutes away, and any change brings it forward.
      await must("PATCH", `/registries/${unfinished}`, { every_hours: null });
      await eventually(async () =>
        expect((await statusOf(unfinished)).sync).toMatchObject({ status: "done", counts: { read: 3 } }),
      );
      expect(await statesIn(unfinished)).toEqual(["listed", "listed", "listed"]);
      expect(opened.server.sentTo("/busy-registry")).toMatchObject([{ url: expect.stringContaining("cursor=2") }]);
    });

    test("a listing that the crash cut short is made again", async () => {
      await eventually(async () => expect(await statesIn(facts().interrupted)).toEqual(["listed"]));
    });

    test("the next sync asks only for changes, and leaves out the server that was removed", async () => {
      const { name } = facts().synced;
      await must("POST", "/sync", { registry: name });
      await eventually(async () => expect((await statusOf(name)).sync.status).toBe("done"));
      expect(opened.server.sentTo("/registry")).toMatchObject([{ url: expect.stringContaining("updated_since=") }]);
      expect(await statesIn(name)).toEqual(["not_listed", "listed", "excluded"]);
    });

    test("an upload can still be imported", async () => {
      await must("PUT", "/servers/late", { uploads: [facts().upload] });
      expect((await must("GET", "/tools?server=late")).tools).toMatchObject([{ name: "uploaded" }]);
    });
  });
});
