import { globSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished, test } from "vitest";
import { MIGRATIONS } from "../../src/state/workspace/migrations.ts";
import { signedIn } from "../dashboard/visitor.ts";
import { wicket } from "../support/cli.ts";
import { tool } from "../support/mock-server.ts";
import { startForTest } from "../support/strict-gateway.ts";
import { eventually, guarded } from "../support/workspace.ts";

/** Back to the schema of 0.1.0, by dropping whatever its one migration does not make. */
function downgrade(db) {
  const released = new DatabaseSync(":memory:");
  released.exec(`CREATE TABLE facts (name, value); ${MIGRATIONS[0]}`);
  const added = (query) => {
    const [now, then] = [db, released].map((each) =>
      each
        .prepare(query)
        .all()
        .map(({ name }) => name),
    );
    return now.filter((name) => !then.includes(name) && !/^(?:sqlite_|_)/.test(name));
  };
  for (const type of ["index", "table"])
    for (const name of added(`SELECT name FROM sqlite_master WHERE type = '${type}'`))
      db.exec(`DROP ${type} IF EXISTS ${name}`);
  for (const { name: table } of released.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all())
    for (const name of added(`SELECT name FROM pragma_table_info('${table}')`))
      db.exec(`ALTER TABLE ${table} DROP ${name}`);
  db.exec(RATE_ALL_READ);
}

const RATE_ALL_READ = `
  UPDATE facts SET value = '1' WHERE name = 'schema';
  UPDATE tools SET category = 'Read', pinned_category = 'Read';
  UPDATE assessments SET assessment = json_set(json_remove(assessment, '$.version', '$.facts'),
    '$.rating.category', 'Read', '$.rating.severity', 'Low', '$.rating.signals', json('[]'), '$.rating.rationale', 'It only retrieves.')`;

test("after an upgrade, an operator is told of new ratings, and accepts them in the CLI and the dashboard", async () => {
  const gateway = await startForTest();
  onTestFinished(() => gateway.stop());
  const tools = [
    tool("get_note", "Get a note."),
    tool("delete_note", "Delete a note."),
    tool("refund", "Refund a payment."),
  ];
  const policy = { default: "deny", categories: { read: {} } };
  const { space, client } = await guarded(tools, policy, { gateway, client: "modern" });
  const viewer = await space.must("POST", "/members", { name: "viewer", role: "viewer" });
  await gateway.crash();
  for (const file of globSync(join(gateway.state, "**/*Workspace/*.sqlite"))) {
    const db = new DatabaseSync(file);
    if (db.prepare("SELECT 1 FROM sqlite_master WHERE name = 'assessments'").get()) downgrade(db);
    db.close();
  }
  await gateway.launch();

  const status = () => space.must("GET", "/status");
  await eventually(async () => expect(await status()).toMatchObject({ rerating: false, new_ratings: [{ count: 2 }] }));
  expect(await client.toolNames()).toEqual(["get_note", "delete_note", "refund"]);
  expect((await space.api("POST", "/servers/main/accept", { tools: ["refund"] }, viewer)).status).toBe(403);

  const cli = async (command) => (await wicket(command, { gateway, workspace: space.id })).text;
  const shown = await cli("server changes main");
  expect(shown).toMatch(/old rating: Read\. It only retrieves\.\n +new rating: Destructive\. It does what cannot be/);
  expect(await cli("server accept main delete_note --yes")).toContain("Accepted 1 new rating.");
  expect(await client.toolNames()).toEqual(["get_note", "refund"]);

  const user = await signedIn(gateway.adminToken, gateway);
  const path = `/w/${space.id}/servers/main`;
  expect((await user.get(`/w/${space.id}`)).text).toContain("Newer rules rate 1 tool differently.");
  const page = await user.get(path);
  expect(page.text).toContain("Policies treat it as Read now, and as Financial once this is accepted.");
  expect((await user.submit(path, "accept", { reviewed: page.field("reviewed") })).text).not.toContain("Newer rules");
  expect(await client.toolNames()).toEqual(["get_note"]);
});
