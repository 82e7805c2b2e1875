// Reads servers.yaml. No message repeats a URL or a header's value, since someone may have pasted a secret there.

import * as z from "zod";
import { isObject, numberText, pointer } from "../../json/value.ts";
import { FEATURES, type Feature } from "../../mcp/capabilities.ts";
import * as fields from "../../policy/read/fields.ts";
import { Invalid, type Reader } from "../../policy/read/readers.ts";
import type { Source } from "../../policy/read/source-map.ts";
import { CredentialMask, isPlain, MASK } from "../../security/credential-mask.ts";
import type { ServerAddress } from "../../state/workspace/applier.ts";
import { quote } from "../../text/strings.ts";
import { isTunnelUrl, tunnelUrl } from "../../upstream/tunnel/protocol.ts";
import { faultsOf } from "../inputs.ts";
import { DEFAULT_TIMEOUT_SECONDS, settings } from "../servers.ts";
import { fill, originIn, readTemplate, secretsOf, variablesIn } from "./template.ts";

export interface ServerSettings {
  plain: string[];
  prefix: string | undefined;
  expose: Feature[];
  timeout: number;
  credentials: "shared" | "personal";
  token_header: string;
}

export interface DeclaredServer extends ServerAddress, ServerSettings {
  name: string;
  dropsCredentials: boolean;
}

export const DEFAULTS: ServerSettings = {
  plain: [],
  prefix: undefined,
  expose: [],
  timeout: DEFAULT_TIMEOUT_SECONDS,
  credentials: "shared",
  token_header: "authorization",
};

const readValue: Reader<string> = (value) => {
  const text = typeof value === "string" || typeof value === "boolean" ? String(value) : numberText(value);
  if (text === undefined || text.trim() === "")
    return new Invalid(value ? "Expected text. Put it in quotes." : "This is missing.");
  // Text that was copied from a web page may have a no-break space after "Bearer".
  return readTemplate(text.replaceAll("\u00a0", " ").trim());
};

const readHeaders: Reader<Record<string, string>> = (value) => {
  if (!isObject(value)) return new Invalid("Expected the names of headers, each with its value.");
  const names = settings.shape.headers.safeParse(Object.fromEntries(Object.keys(value).map((name) => [name, ""])));
  if (names.error) return new Invalid(names.error.issues[0]?.message ?? "");
  const headers: Record<string, string> = {};
  for (const [name, given] of Object.entries(value)) {
    const template = readValue(given);
    if (template instanceof Invalid) return new Invalid(`The header ${quote(name)}: ${template.message}`);
    headers[name.toLowerCase()] = template;
  }
  return headers;
};

const NO_COMMAND = "A command runs behind a tunnel. Write url: tunnel:NAME, and serve it with wicket tunnel.";

/** URL parsers forgive missing, extra and backward slashes, which could make a plan name another host than is reached. */
const PLAIN_ORIGIN = /^(?:https?:\/\/|\$\{|tunnel:)[^\\\s]+$/i;

const entry = fields.strict(
  {
    url: fields.field({}, readValue),
    headers: fields.field({}, readHeaders).nullish(),
    plain: fields.names.optional(),
    prefix: fields.text.nullish(),
    expose: fields.names.optional(),
    timeout: fields.timeAboveZero.nullish(),
    credentials: fields.keyword(["shared", "personal"]).nullish(),
    token_header: fields.text.nullish(),
    drop_credentials: fields.flag.nullish(),
  },
  { command: NO_COMMAND, args: NO_COMMAND },
);

/** Undefined if `source.errors` has anything to say. */
export function readServers(source: Source): DeclaredServer[] | undefined {
  const { value } = source;
  const form = "The file has each server's name at the top level, with its url and other keys below that.";
  if (!isObject(value)) return void source.report("", form);
  for (const [name, each] of Object.entries(value)) {
    const isWrapper = /^(?:mcp_?)?servers$/i.test(name) && isObject(each) && each.url === undefined;
    if (!isObject(each) || isWrapper) source.report(pointer([name]), form);
  }
  const written = source.errors.length === 0 ? fields.parseWith(z.record(z.string(), entry), source) : undefined;
  const servers = Object.entries(written ?? {}).flatMap(([name, given]) => declare(name, given, source) ?? []);
  const inHosts = variablesIn(...servers.map(({ url }) => originIn(url)));
  for (const server of servers) {
    const both = secretsOf(server).find((variable) => inHosts.includes(variable));
    if (both)
      source.report(pointer([server.name]), `${both} is also part of a host, whose value is shown. Use two variables.`);
  }
  return source.errors.length === 0 ? servers : undefined;
}

function declare(name: string, given: z.output<typeof entry>, source: Source): DeclaredServer | undefined {
  const { data, error } = settings.safeParse({
    ...given,
    server: name,
    drop_credentials: given.drop_credentials ?? false,
  });
  for (const { path, message } of faultsOf(error, [name])) source.report(path.replace(/(?<=.)\/server$/, ""), message);
  if (!data) return undefined;
  const server: DeclaredServer = {
    name,
    url: data.url,
    headers: data.headers ?? {},
    plain: [...new Set(data.plain)],
    prefix: data.prefix ?? undefined,
    expose: FEATURES.filter((feature) => data.expose?.includes(feature)),
    timeout: Math.ceil((data.timeout ?? DEFAULTS.timeout) * 1000) / 1000,
    credentials: data.credentials ?? DEFAULTS.credentials,
    token_header: data.token_header ?? DEFAULTS.token_header,
    dropsCredentials: data.drop_credentials ?? false,
  };
  for (const [key, message] of faultsInAddress(server)) source.report(pointer([name, key]), message);
  return server;
}

function* faultsInAddress({ name, url, headers, plain }: DeclaredServer): Generator<[key: string, message: string]> {
  const origin = originIn(url);
  const sample =
    (variablesIn(origin).length > 0 ? "https://host.example" : origin) + fill(url.slice(origin.length), () => "");
  if (!PLAIN_ORIGIN.test(origin) || !URL.canParse(sample))
    return yield ["url", "Expected a full URL, such as https://example.com/mcp."];
  if (isTunnelUrl(url) && url !== tunnelUrl(name))
    yield ["url", `A tunnel has its server's name, so this must be ${tunnelUrl(name)}.`];
  if (origin.includes("@")) yield ["url", "A URL cannot hold a user name or a password. Send them in a header."];

  const literal = Object.entries(headers).filter(([, value]) => value !== MASK && variablesIn(value).length === 0);
  const suspects = new Set([
    ...new CredentialMask(sample.replaceAll(MASK, ""), Object.fromEntries(literal), plain).names,
    ...literal
      .map(([header]) => header)
      .filter((header) => header.endsWith("authorization") && !isPlain(plain, header)),
  ]);
  for (const suspect of suspects) {
    const otherwise = /^(?:proxy-)?authorization$/.test(suspect)
      ? ""
      : `, or, if it is none, add ${quote(suspect)} to plain`;
    yield [
      Object.hasOwn(headers, suspect) ? "headers" : "url",
      `The value of ${quote(suspect)} may be a secret. Take it from the environment with \${NAME}${otherwise}.`,
    ];
  }
  for (const [header, value] of Object.entries(headers)) {
    if (value !== MASK && value.includes(MASK))
      yield ["headers", `${MASK} keeps the stored value of ${quote(header)} only if it is the whole value.`];
  }
}
