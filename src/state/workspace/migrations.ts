import type { Migrations } from "../database.ts";

export const MIGRATIONS: Migrations = [
  `CREATE TABLE servers (
     name TEXT PRIMARY KEY, position INTEGER NOT NULL, upstream_id TEXT NOT NULL, sealed_address TEXT NOT NULL,
     display_url TEXT NOT NULL, header_names TEXT NOT NULL, prefix TEXT NOT NULL, expose TEXT NOT NULL,
     timeout_ms INTEGER NOT NULL, profile TEXT NOT NULL, listed_at INTEGER, needs_oauth INTEGER NOT NULL,
     pinned_instructions TEXT, instruction_findings TEXT NOT NULL,
     healthy INTEGER NOT NULL, checked_at INTEGER NOT NULL, last_error TEXT, last_error_at INTEGER
   );

   CREATE TABLE credentials (
     id TEXT PRIMARY KEY, server TEXT NOT NULL, holder TEXT NOT NULL, kind TEXT NOT NULL, sealed TEXT NOT NULL,
     issuer TEXT, scope TEXT, wanted_scope TEXT, lost TEXT, connected_by TEXT NOT NULL, connected_at INTEGER NOT NULL,
     UNIQUE (server, holder)
   );
   CREATE TABLE notes (name TEXT PRIMARY KEY, sealed TEXT NOT NULL, expires_at INTEGER);
   CREATE TABLE tools (
     id INTEGER PRIMARY KEY, server TEXT NOT NULL, own_name TEXT NOT NULL, name TEXT UNIQUE, present INTEGER NOT NULL,
     problem TEXT, traits TEXT NOT NULL, size INTEGER NOT NULL, hash TEXT NOT NULL, category TEXT NOT NULL,
     has_findings INTEGER NOT NULL, pinned_hash TEXT NOT NULL, pinned_category TEXT NOT NULL,
     is_accepted INTEGER NOT NULL, override_category TEXT, override_reason TEXT,
     UNIQUE (server, own_name)
   );
   CREATE TABLE definitions (hash TEXT PRIMARY KEY, text TEXT NOT NULL);
   CREATE TABLE assessments (server TEXT NOT NULL, hash TEXT NOT NULL, assessment TEXT NOT NULL, PRIMARY KEY (server, hash));

   CREATE TABLE agents (
     id TEXT PRIMARY KEY, name TEXT NOT NULL, key_hash TEXT NOT NULL, created_at INTEGER NOT NULL, expires_at INTEGER,
     policy TEXT, suspended INTEGER NOT NULL, member TEXT
   ) WITHOUT ROWID;
   CREATE TABLE members (
     id TEXT PRIMARY KEY, name TEXT NOT NULL, key_hash TEXT NOT NULL, created_at INTEGER NOT NULL, expires_at INTEGER,
     role TEXT NOT NULL, email TEXT, oauth INTEGER NOT NULL DEFAULT 1, oauth_policy TEXT
   ) WITHOUT ROWID;
   CREATE TABLE client_grants (
     id TEXT PRIMARY KEY, agent TEXT NOT NULL, client_id TEXT NOT NULL, client_name TEXT NOT NULL,
     redirect_host TEXT NOT NULL, created_at INTEGER NOT NULL, expires_at INTEGER NOT NULL,
     next_hash TEXT, spent_hash TEXT, sealed_reply TEXT, begun_at INTEGER NOT NULL, settled_at INTEGER NOT NULL
   ) WITHOUT ROWID;
   CREATE INDEX client_grants_by_agent ON client_grants (agent);
   CREATE TABLE leases (agent TEXT PRIMARY KEY, expires_at INTEGER NOT NULL, stale INTEGER NOT NULL) WITHOUT ROWID;

   CREATE TABLE policy_revisions (
     policy TEXT NOT NULL, revision INTEGER NOT NULL, source TEXT NOT NULL, author TEXT, created_at INTEGER NOT NULL,
     hash TEXT, in_kv_at INTEGER, replaced_at INTEGER, content BLOB,
     PRIMARY KEY (policy, revision)
   );

   CREATE TABLE approvals (
     id TEXT PRIMARY KEY, agent TEXT NOT NULL, agent_name TEXT NOT NULL, status TEXT NOT NULL, server TEXT NOT NULL,
     tool TEXT NOT NULL, rule TEXT NOT NULL, reason TEXT, created_at INTEGER NOT NULL, expires_at INTEGER NOT NULL,
     decided_at INTEGER, decided_by TEXT, decided_by_name TEXT, note TEXT, version INTEGER NOT NULL
   ) WITHOUT ROWID;
   CREATE INDEX approvals_by_time ON approvals (created_at, id);
   CREATE INDEX approvals_by_status ON approvals (status, created_at, id);

   CREATE TABLE receivers (
     id TEXT PRIMARY KEY, kind TEXT NOT NULL, display_url TEXT NOT NULL, events TEXT NOT NULL, sealed TEXT NOT NULL,
     created_at INTEGER NOT NULL
   ) WITHOUT ROWID;

   CREATE TABLE notices (id INTEGER PRIMARY KEY, event TEXT NOT NULL);
   CREATE TABLE audit (
     id INTEGER PRIMARY KEY, time INTEGER NOT NULL, actor TEXT NOT NULL, actor_name TEXT NOT NULL,
     action TEXT NOT NULL, target TEXT NOT NULL, details TEXT NOT NULL
   );
   CREATE INDEX audit_notices ON audit (target, id) WHERE action = 'server.notice';`,

  `ALTER TABLE servers ADD COLUMN rules_version INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE assessments ADD COLUMN rules_version INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE assessments ADD COLUMN pending TEXT NOT NULL DEFAULT 'null';
   ALTER TABLE tools ADD COLUMN facts TEXT NOT NULL DEFAULT '{}';
   ALTER TABLE tools ADD COLUMN has_pending INTEGER NOT NULL DEFAULT 0;
   CREATE INDEX tools_with_new_rating ON tools (server)
     WHERE present AND (has_pending OR (hash = pinned_hash AND category != pinned_category));`,

  `ALTER TABLE agents ADD COLUMN groups TEXT NOT NULL DEFAULT '[]';
   CREATE TABLE destinations (
     id TEXT NOT NULL, value TEXT PRIMARY KEY, added_at INTEGER NOT NULL, added_by TEXT NOT NULL, approval TEXT
   ) WITHOUT ROWID;`,

  `ALTER TABLE servers ADD COLUMN plain TEXT NOT NULL DEFAULT '[]';
   ALTER TABLE servers ADD COLUMN masked TEXT NOT NULL DEFAULT 'null';
   ALTER TABLE credentials ADD COLUMN can_renew INTEGER NOT NULL DEFAULT 1;`,

  "CREATE TABLE tunnel_tokens (server TEXT PRIMARY KEY, key_hash TEXT NOT NULL, created_at INTEGER NOT NULL) WITHOUT ROWID;",

  `ALTER TABLE approvals ADD COLUMN approvers TEXT;
   ALTER TABLE approvals ADD COLUMN votes TEXT NOT NULL DEFAULT '[]';`,

  `ALTER TABLE members ADD COLUMN groups TEXT NOT NULL DEFAULT '[]';
   ALTER TABLE members ADD COLUMN enrolled_at INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE members ADD COLUMN signed_in_at INTEGER;
   CREATE INDEX members_by_email ON members (email);
   CREATE INDEX agents_by_member ON agents (member);
   CREATE INDEX client_grants_by_expiry ON client_grants (expires_at);`,

  `ALTER TABLE servers ADD COLUMN personal INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE servers ADD COLUMN token_header TEXT NOT NULL DEFAULT 'authorization';
   ALTER TABLE credentials ADD COLUMN self_connected INTEGER NOT NULL DEFAULT 0;
   CREATE INDEX credentials_by_server ON credentials (
     server, connected_at, id, holder, kind, issuer, scope, wanted_scope, lost, can_renew, self_connected, connected_by
   );
   CREATE INDEX credentials_by_holder ON credentials (holder);`,

  `ALTER TABLE receivers ADD COLUMN name TEXT;
   ALTER TABLE receivers ADD COLUMN slack_buttons INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE members ADD COLUMN slack_user TEXT;
   CREATE INDEX members_by_slack_user ON members (slack_user) WHERE slack_user IS NOT NULL;`,

  `ALTER TABLE tools ADD COLUMN declined_hash TEXT;
   ALTER TABLE tools ADD COLUMN removed_at INTEGER;
   ALTER TABLE servers ADD COLUMN declined_instructions TEXT;`,

  // Nothing says which of the earlier agents have connected, so all count as having done so.
  `CREATE TABLE connected_agents (agent TEXT PRIMARY KEY) WITHOUT ROWID;
   INSERT INTO connected_agents SELECT id FROM agents;`,

  "ALTER TABLE leases ADD COLUMN policy TEXT;",

  `CREATE TABLE indexed_tools (tool INTEGER PRIMARY KEY, name TEXT NOT NULL, server TEXT NOT NULL, hash TEXT NOT NULL);
   CREATE VIRTUAL TABLE tool_search USING fts5(
     name, description, parameters, content = '', contentless_delete = 1, tokenize = 'porter ascii'
   );`,

  // An upgrade deletes no revision, so a workspace that exists keeps all until an admin sets a number.
  `INSERT OR REPLACE INTO facts
   SELECT 'settings', json_set(coalesce((SELECT value FROM facts WHERE name = 'settings'), '{}'), '$.policy_revisions', NULL)
   FROM facts WHERE name = 'identity';`,

  `CREATE INDEX audit_edits ON audit (id)
     WHERE action GLOB 'policy.*' OR action IN ('server.put', 'server.delete', 'group.put', 'group.delete');`,
];
