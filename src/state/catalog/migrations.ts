import type { Migrations } from "../database.ts";

// A tool's name is stored as JSON text, since SQLite would turn two names with different lone surrogates into one.
export const MIGRATIONS: Migrations = [
  `CREATE TABLE servers (
     id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, slug TEXT NOT NULL UNIQUE, updated_at INTEGER NOT NULL,
     tool_count INTEGER NOT NULL, profile TEXT NOT NULL
   );
   CREATE TABLE slugs (
     id INTEGER PRIMARY KEY, server INTEGER NOT NULL, name TEXT NOT NULL, slug TEXT NOT NULL, UNIQUE (server, slug)
   );
   CREATE TABLE tools (
     id INTEGER PRIMARY KEY, server INTEGER NOT NULL, slug TEXT NOT NULL, listing TEXT NOT NULL, related TEXT NOT NULL,
     UNIQUE (server, slug)
   );
   CREATE TABLE definitions (id INTEGER PRIMARY KEY, definition TEXT NOT NULL, assessment TEXT NOT NULL);
   CREATE VIRTUAL TABLE search USING fts5(
     terms, content = '', contentless_delete = 1, detail = none, tokenize = "porter ascii tokenchars ':-'"
   );
   CREATE TABLE uploads (
     id INTEGER PRIMARY KEY, upload TEXT NOT NULL, expires_at INTEGER NOT NULL, size INTEGER NOT NULL,
     head TEXT NOT NULL, definition TEXT NOT NULL
   );
   CREATE INDEX uploads_by_id ON uploads (upload, expires_at);`,
  // Each registry has names of its own. The owner's imports have the registry ''.
  `CREATE TABLE named_servers (
     id INTEGER PRIMARY KEY, name TEXT NOT NULL, registry TEXT NOT NULL, slug TEXT NOT NULL UNIQUE,
     updated_at INTEGER NOT NULL, tool_count INTEGER NOT NULL, profile TEXT NOT NULL, UNIQUE (name, registry)
   );
   INSERT INTO named_servers SELECT id, name, '', slug, updated_at, tool_count, profile FROM servers;
   DROP TABLE servers;
   ALTER TABLE named_servers RENAME TO servers;
   CREATE INDEX servers_in_order ON servers (registry != '', tool_count DESC, slug);
   CREATE TABLE history (id INTEGER PRIMARY KEY, server INTEGER NOT NULL, record TEXT NOT NULL);
   CREATE INDEX history_by_server ON history (server);
   CREATE TABLE registries (name TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE entries (
     registry TEXT NOT NULL, name TEXT NOT NULL, host TEXT NOT NULL, run INTEGER NOT NULL, seen_at INTEGER NOT NULL,
     state TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, reason TEXT, listed_at INTEGER, due_at INTEGER,
     entry TEXT NOT NULL, PRIMARY KEY (registry, name)
   ) WITHOUT ROWID;
   CREATE INDEX entries_by_state ON entries (registry, state, host, attempts);`,
];
