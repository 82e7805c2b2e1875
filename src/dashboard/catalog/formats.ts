import type { JSX } from "hono/jsx/jsx-runtime";
import { parseAccept } from "hono/utils/accept";
import type * as z from "zod";
import { validate } from "../../control/inputs.ts";
import { stringify } from "../../json/stringify.ts";
import type { Json } from "../../json/value.ts";
import { asRejection, STATUS_OF } from "../../state/rejection.ts";
import { document, plain } from "../../text/markdown.ts";
import type { PageRequest } from "../http/page-request.ts";
import type { Screen } from "../http/screen.tsx";

const TYPES = { html: "text/html", json: "application/json", md: "text/markdown" } as const;
type Format = keyof typeof TYPES;

const SUFFIX = /\.(json|md)$/;

/** It is public, so any site may read it. */
const DATA_HEADERS = {
  vary: "accept",
  "access-control-allow-origin": "*",
  "cross-origin-resource-policy": "cross-origin",
};

/** A public page that is served as HTML, Markdown and JSON. The JSON is the data that `load` returns. */
export interface PublicPage<Data> {
  path: string;
  /** `slugOf` gives a parameter of the path, without the format's suffix. */
  load(req: PageRequest, slugOf: (name: string) => string): Promise<Data>;
  /** Where the page is, if the address has names in place of slugs. */
  locate?(req: PageRequest, nameOf: (name: string) => string): Promise<string | undefined>;
  html(data: Data, req: PageRequest): Promise<JSX.Element>;
  markdown(data: Data, req: PageRequest): string;
}

export function screensOf<Data>(publication: PublicPage<Data>): Screen[] {
  const { path } = publication;
  const paths = path.includes(":") ? [path] : [path, `${path}.json`, `${path}.md`];
  return paths.map((each) => ({ path: each, isPublic: true, show: (req) => show(publication, req) }));
}

/** Reads the query parameters that `schema` knows. Others, such as tracking parameters, are ignored. */
export function queryOf<Schema extends z.ZodObject>(req: PageRequest, schema: Schema, defaults = {}): z.output<Schema> {
  return validate(schema, { ...defaults, ...req.query.pick(...Object.keys(schema.shape)) });
}

async function show<Data>(publication: PublicPage<Data>, req: PageRequest): ReturnType<Screen["show"]> {
  const format = formatOf(req);
  try {
    const data = await publication.load(req, (name) => req.param(name).replace(SUFFIX, ""));
    if (format === "html") return await publication.html(data, req);
    return reply(format, 200, format === "json" ? stringify(data as Json) : publication.markdown(data, req));
  } catch (error) {
    const rejection = asRejection(error);
    const { code, message } = rejection;
    const path = code === "not_found" && (await pathElsewhere(publication, req));
    // Not permanent, since a later import may give the name's slug to another server.
    if (path) return new Response(null, { status: 302, headers: { location: path + req.url.search, ...DATA_HEADERS } });
    if (format === "html") throw rejection;
    const body = format === "json" ? stringify({ error: { code, message } }) : document("# Error", plain(message));
    return reply(format, STATUS_OF[code], body);
  }
}

/** A name may itself end as a format does, such as `notes.md`. That is tried only if `notes` is no name. */
async function pathElsewhere<Data>({ locate }: PublicPage<Data>, req: PageRequest): Promise<string | undefined> {
  const suffix = SUFFIX.exec(req.url.pathname.replace(/\/$/, ""))?.[0] ?? "";
  const path = await locate?.(req, (name) => req.param(name).replace(SUFFIX, ""));
  if (path) return path + suffix;
  return suffix ? locate?.(req, (name) => req.param(name)) : undefined;
}

function formatOf({ url, request }: PageRequest): Format {
  const suffix = SUFFIX.exec(url.pathname.replace(/\/$/, ""))?.[1];
  if (suffix) return suffix as Format;
  const wanted = parseAccept(request.headers.get("accept") ?? "").filter(({ q }) => q > 0);
  const formats = Object.keys(TYPES) as Format[];
  const [best = "html"] = wanted.flatMap(({ type }) => formats.filter((each) => TYPES[each] === type.toLowerCase()));
  return best;
}

function reply(format: Format, status: number, body: string): Response {
  return new Response(body, {
    status,
    headers: { "content-type": `${TYPES[format]}; charset=utf-8`, ...DATA_HEADERS },
  });
}
