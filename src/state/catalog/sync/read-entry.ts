// Reads one member of `servers` in a registry's reply: a `ServerResponse` in the MCP Registry's OpenAPI description.
import * as z from "zod";
import { parseJson } from "../../../json/parse.ts";
import { HTTP_TOKEN } from "../../../mcp/mirrored-headers.ts";
import { findPoisonInText } from "../../../risk/poisoning.ts";
import { clip, messageOf, quote } from "../../../text/strings.ts";
import { describePackage } from "./package-command.ts";
import type { Entry, Reason } from "./source.ts";

const OFFICIAL = "io.modelcontextprotocol.registry/official";
const MAX_URL_LENGTH = 2048;
const MAX_INPUTS = 50;

const optional = <Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> =>
  schema.nullish().transform((value) => value ?? undefined);
const listOf = <Schema extends z.ZodType>(item: Schema): z.ZodType<z.output<Schema>[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items?.slice(0, MAX_INPUTS) ?? []);
const clipped = (length: number): z.ZodType<string> =>
  z
    .string()
    .catch("")
    .transform((text) => clip(text, length).toWellFormed());
const time = z
  .string()
  .catch("")
  .transform((text) => Date.parse(text) || 0);

/** What is needed to tell which server and version an entry is about. A publisher's own `_meta` is never read. */
const head = z.object({
  server: z.object({
    name: z
      .string()
      .max(200)
      .regex(/^[a-z\d.-]+\/[\w.-]+$/i),
    version: clipped(100),
  }),
  _meta: optional(
    z.object({
      [OFFICIAL]: optional(
        z.object({
          status: optional(z.string()),
          statusMessage: clipped(500),
          isLatest: optional(z.boolean()),
          publishedAt: time,
          updatedAt: time,
        }),
      ),
    }),
  ),
});

const input = z.object({
  type: optional(z.string()),
  name: optional(z.string()),
  value: optional(z.string()),
  default: optional(z.string()),
  isRequired: optional(z.boolean()),
});

const body = z.object({
  server: z.object({
    description: clipped(300),
    repository: z.object({ url: clipped(300) }).catch({ url: "" }),
    remotes: listOf(z.object({ type: z.string(), url: z.string().max(MAX_URL_LENGTH), headers: listOf(input) })),
    packages: listOf(
      z.object({
        registryType: clipped(30),
        registryBaseUrl: optional(z.string()),
        identifier: clipped(400),
        version: optional(z.string()),
        transport: optional(z.object({ type: z.string() })),
        packageArguments: listOf(input),
        environmentVariables: listOf(input),
      }),
    ),
  }),
});

type Server = z.output<typeof body>["server"];
type Details = Pick<Entry, "description" | "repository" | "package" | "headers" | "url" | "not_listed">;

export interface Reading {
  entry: Entry;
  isDeleted: boolean;
  /** Undefined if the registry does not say. */
  isLatest: boolean | undefined;
  updatedAt: number;
}

/** A text says why it cannot be told which server the entry is about. */
export function readEntry(text: string): Reading | string {
  let json: unknown;
  try {
    json = parseJson(text);
  } catch (error) {
    return `is not valid JSON: ${messageOf(error)}`;
  }
  const { data, error } = head.safeParse(json);
  if (error) return `has no valid ${placeOf(error)}`;
  const {
    status = "active",
    statusMessage = "",
    isLatest,
    publishedAt = 0,
    updatedAt = 0,
  } = data._meta?.[OFFICIAL] ?? {};
  const parsed = body.safeParse(json);
  const details = !["active", "deprecated", "deleted"].includes(status)
    ? invalid(`Its status is ${quote(status)}.`)
    : parsed.error
      ? invalid(`It has no valid ${placeOf(parsed.error)}.`)
      : detailsOf(parsed.data.server);
  const entry: Entry = {
    ...data.server,
    status: status === "deprecated" ? status : "active",
    status_message: unlessPoisoned(statusMessage),
    published_at: publishedAt,
    ...details,
  };
  return { entry, isDeleted: status === "deleted", isLatest, updatedAt };
}

function detailsOf({ description, repository, remotes, packages }: Server): Details {
  const described = packages.map(describePackage);
  const usable = ["streamable-http", "sse"].flatMap((type) => remotes.filter((remote) => remote.type === type));
  const choices = usable.map(readRemote);
  const remote = choices.find(({ not_listed }) => !not_listed) ?? choices.find(({ url }) => url) ?? choices[0];
  return {
    description: unlessPoisoned(description),
    repository: repository.url,
    package: described.find(({ command }) => command) ?? described[0] ?? null,
    ...(remote ?? { url: undefined, headers: [], not_listed: { code: packages[0] ? "package_only" : "no_address" } }),
  };
}

function readRemote({ url, headers: given }: Server["remotes"][number]): Pick<Entry, "url" | "headers" | "not_listed"> {
  const headers = given.flatMap(({ name = "", isRequired }) =>
    isRequired && HTTP_TOKEN.test(name) ? clip(name, 100) : [],
  );
  if (/\{[^}]*\}/.test(url))
    return { url: undefined, headers, not_listed: { code: "needs_settings", detail: `It is ${quote(url)}.` } };
  const reason: Reason | null = headers.length > 0 ? { code: "sign_in" } : null;
  return { url: URL.parse(url)?.href ?? url, headers, not_listed: reason };
}

function invalid(detail: string): Details {
  const not_listed: Reason = { code: "invalid_entry", detail };
  return { description: "", repository: "", package: null, url: undefined, headers: [], not_listed };
}

function placeOf({ issues: [issue] }: z.ZodError): string {
  return issue?.path.join(".") || "server";
}

/** Lists and Markdown pages show these texts, and a model may well read them. */
function unlessPoisoned(text: string): string {
  return text && findPoisonInText(text, "entry").length > 0 ? "(Left out: it has signs of poisoning.)" : text;
}
