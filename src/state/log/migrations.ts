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
];
