import type { Migrations } from "../database.ts";

export const MIGRATIONS: Migrations = [
  `CREATE TABLE sessions (
     id TEXT PRIMARY KEY, profile TEXT NOT NULL, subscriptions TEXT NOT NULL, used_at INTEGER NOT NULL
   ) WITHOUT ROWID;
   CREATE INDEX sessions_by_use ON sessions (used_at);

   CREATE TABLE upstream_sessions (
     owner TEXT NOT NULL, link TEXT NOT NULL, server TEXT NOT NULL, upstream_id TEXT NOT NULL,
     session TEXT NOT NULL, used_at INTEGER NOT NULL,
     PRIMARY KEY (owner, link)
   ) WITHOUT ROWID;

   CREATE TABLE spends (
     counter TEXT NOT NULL, expires_at INTEGER NOT NULL, amount TEXT NOT NULL, through TEXT NOT NULL,
     PRIMARY KEY (counter, expires_at)
   ) WITHOUT ROWID;

   CREATE TABLE calls (
     seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, facts TEXT NOT NULL, status TEXT NOT NULL, duration_ms INTEGER,
     deadline INTEGER NOT NULL, paused_round INTEGER, tool_names TEXT, shipped INTEGER NOT NULL DEFAULT 0
   );

   CREATE TABLE tool_uses (name TEXT PRIMARY KEY, used_at INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE resource_links (uri TEXT PRIMARY KEY, server TEXT NOT NULL, linked_at INTEGER NOT NULL) WITHOUT ROWID;

   CREATE TABLE approvals (
     id TEXT PRIMARY KEY, digest TEXT NOT NULL, status TEXT NOT NULL, server TEXT NOT NULL, tool TEXT NOT NULL,
     rule TEXT NOT NULL, reason TEXT, created_at INTEGER NOT NULL, expires_at INTEGER NOT NULL,
     timeout_ms INTEGER NOT NULL, decided_at INTEGER, decided_by TEXT, decided_by_name TEXT, note TEXT,
     version INTEGER NOT NULL, indexed_version INTEGER NOT NULL
   ) WITHOUT ROWID;
   CREATE TABLE approval_arguments (
     approval TEXT NOT NULL, part INTEGER NOT NULL, sealed TEXT NOT NULL, PRIMARY KEY (approval, part)
   );`,

  `CREATE TABLE observations (
     kind TEXT NOT NULL, digest TEXT NOT NULL, tool TEXT NOT NULL, seen_at INTEGER NOT NULL, expires_at INTEGER NOT NULL,
     PRIMARY KEY (kind, digest)
   ) WITHOUT ROWID;
   ALTER TABLE calls ADD COLUMN exposes_as TEXT;`,

  `ALTER TABLE approvals ADD COLUMN approvers TEXT;
   ALTER TABLE approvals ADD COLUMN votes TEXT NOT NULL DEFAULT '[]';`,

  // The rows of `calls` move to the outbox, and what is known of the running ones to the journal.
  `ALTER TABLE spends ADD COLUMN earlier TEXT;
   CREATE TABLE journal (id INTEGER PRIMARY KEY, entries TEXT NOT NULL);
   CREATE TABLE outbox (id INTEGER PRIMARY KEY, count INTEGER NOT NULL, changes TEXT NOT NULL);

   INSERT INTO outbox (count, changes)
     SELECT count(*), json_group_array(json_set(facts, '$.seq', seq, '$.time', time, '$.status', status, '$.duration_ms', duration_ms))
     FROM calls GROUP BY seq / 16 ORDER BY seq / 16;
   INSERT INTO journal (entries)
     SELECT json_array('running', json_array(seq, json_object(
       'time', time, 'deadline', deadline, 'toolNames', json(coalesce(tool_names, '[]')), 'exposesAs', exposes_as,
       'pausedRound', paused_round, 'approvalId', facts ->> 'approval_id', 'method', facts ->> 'method'
     ))) FROM calls WHERE status = 'pending' ORDER BY seq;
   INSERT INTO journal (entries)
     SELECT json_array('seq', json_array('last', seq))
     FROM (SELECT max(seq) AS seq FROM (SELECT seq FROM calls UNION ALL SELECT value + 0 FROM facts WHERE name = 'last seq'))
     WHERE seq IS NOT NULL;
   INSERT INTO journal (entries) SELECT json_array('exposure', json_array('last', json(value))) FROM facts WHERE name = 'exposure';
   DELETE FROM facts WHERE name IN ('last seq', 'exposure', 'pruned at');
   DROP TABLE calls;`,
];
