import type { Migrations } from "../database.ts";

export const MIGRATIONS: Migrations = [
  `CREATE TABLE series (
     id INTEGER PRIMARY KEY, agent TEXT NOT NULL, server TEXT NOT NULL, tool TEXT NOT NULL, outcome TEXT NOT NULL,
     UNIQUE (agent, server, tool, outcome)
   );
   CREATE TABLE calls (
     time INTEGER NOT NULL, agent TEXT NOT NULL, seq INTEGER NOT NULL, series INTEGER NOT NULL, session TEXT, tool TEXT,
     status TEXT NOT NULL, duration_ms INTEGER, facts TEXT NOT NULL,
     PRIMARY KEY (time, agent, seq)
   ) WITHOUT ROWID;
   CREATE INDEX calls_by_series ON calls (series, time, agent, seq);
   CREATE INDEX calls_by_session ON calls (session, time, agent, seq, series) WHERE session IS NOT NULL;
   CREATE INDEX calls_by_status ON calls (status, time, agent, seq, series) WHERE status NOT IN ('ok', 'not_sent');

   CREATE TABLE deliveries (
     id INTEGER PRIMARY KEY, receiver TEXT NOT NULL, message_id TEXT NOT NULL, created_at INTEGER NOT NULL,
     attempts INTEGER NOT NULL, due_at INTEGER NOT NULL, is_urgent INTEGER NOT NULL, body TEXT NOT NULL
   );
   CREATE INDEX deliveries_by_receiver ON deliveries (receiver, due_at);
   CREATE TABLE receiver_health (
     receiver TEXT PRIMARY KEY, delivered_at INTEGER, last_error TEXT, last_error_at INTEGER,
     dropped INTEGER NOT NULL DEFAULT 0
   ) WITHOUT ROWID;
   CREATE TABLE tallies (
     agent TEXT NOT NULL, kind TEXT NOT NULL, since INTEGER NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (agent, kind)
   ) WITHOUT ROWID;`,

  `ALTER TABLE series RENAME TO old_series;
   CREATE TABLE series (
     id INTEGER PRIMARY KEY, agent TEXT NOT NULL, server TEXT NOT NULL, tool TEXT NOT NULL, outcome TEXT NOT NULL,
     would_outcome TEXT NOT NULL DEFAULT '', rule TEXT, superseded INTEGER NOT NULL DEFAULT 0,
     UNIQUE (agent, server, tool, outcome, would_outcome, rule, superseded)
   );
   INSERT INTO series (id, agent, server, tool, outcome) SELECT * FROM old_series;
   DROP TABLE old_series;

   CREATE TABLE totals (
     period INTEGER NOT NULL, start INTEGER NOT NULL, part INTEGER NOT NULL, counts TEXT NOT NULL,
     PRIMARY KEY (period, start, part)
   ) WITHOUT ROWID;

   CREATE TABLE waits (
     approval TEXT NOT NULL, time INTEGER NOT NULL, agent TEXT NOT NULL, seq INTEGER NOT NULL,
     PRIMARY KEY (approval, time, agent, seq)
   ) WITHOUT ROWID;
   CREATE TRIGGER forget_wait AFTER DELETE ON calls WHEN old.status = 'not_sent' BEGIN
     DELETE FROM waits WHERE (approval, time, agent, seq) = (old.facts ->> 'approval_id', old.time, old.agent, old.seq);
   END;

   CREATE TABLE results (call TEXT NOT NULL UNIQUE, time INTEGER NOT NULL, key TEXT NOT NULL, sealed TEXT NOT NULL);
   CREATE TABLE result_keys (id TEXT PRIMARY KEY, sealed TEXT NOT NULL, is_current INTEGER NOT NULL) WITHOUT ROWID;

   ALTER TABLE receiver_health ADD COLUMN paused_until INTEGER;
   ALTER TABLE receiver_health ADD COLUMN is_disabled INTEGER NOT NULL DEFAULT 0;`,

  // Block 0 is the open one. The rows of `calls` are moved to blocks in the background, and counted as they are.
  `CREATE TABLE blocks (id INTEGER PRIMARY KEY, first_time INTEGER, last_time INTEGER, heads TEXT NOT NULL, calls TEXT NOT NULL);
   CREATE INDEX blocks_by_time ON blocks (last_time, first_time);
   INSERT INTO blocks VALUES (0, NULL, NULL, '[]', '');
   CREATE VIRTUAL TABLE block_terms USING fts5(terms, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii');
   ALTER TABLE series ADD COLUMN last_day INTEGER NOT NULL DEFAULT 0;
   DROP TRIGGER forget_wait;
   DELETE FROM totals;`,
];
