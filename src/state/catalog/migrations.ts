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
];
