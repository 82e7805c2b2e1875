import { MAX_BODY_BYTES, readWithin } from "../gateway/http/body.ts";
import { JsonError, parseJson } from "../json/parse.ts";
import { isObject } from "../json/value.ts";
import type { Reservation } from "../memory/reservation.ts";
import { Rejection } from "../state/rejection.ts";
import { decodeFile, Undecodable } from "../text/decode.ts";
import { messageOf, quote } from "../text/strings.ts";
import { DRY_RUN } from "./dry-run.ts";
import type { ApiRoute } from "./routes.ts";
import { policyIn, settablePart } from "./sent-back.ts";

/** These may be repeated, which means the same as separating their values with commas. */
const LISTS_IN_QUERY = ["trust", "outcome", "would_outcome"];

/** Enough for the pins of 100,000 tools with usual names. */
const MAX_EXPORT = { bytes: 16 * 1024 * 1024, values: 600_000 };
const EXPORT_TOO_LARGE =
  "The document is larger than the limit of 16 MiB and 600,000 values for one request. Nothing was imported. Use wicket workspace import, which sends it in parts, or post the policies first and then a few servers at a time.";

/** An operation's input: the path's parameters with the query of a GET or DELETE, or else with the body. */
export async function readInput(
  request: Request,
  route: ApiRoute,
  params: Record<string, string>,
  memory: Reservation,
): Promise<object> {
  const hasBody = route.method !== "GET" && route.method !== "DELETE";
  const given = hasBody ? await readBody(request, route, memory) : readQuery(request);
  const unread = hasBody
    ? pairsInQuery(request)
    : route.method === "DELETE"
      ? await pairsInBody(request, route, memory)
      : [];
  refuseMisplaced(unread, { ...given, ...params }, route);
  const clash = Object.keys(params).find((key) => Object.hasOwn(given, key));
  if (clash !== undefined)
    throw new Rejection("invalid_input", `${clash} is given by the path, and cannot be given again.`);
  const ifMatch = route.versioned && route.method !== "GET" ? readPrecondition(request.headers) : undefined;
  return { ...given, ...params, ...(ifMatch && { if_match: ifMatch }) };
}

/** Empty values are ignored, because forms and templates write `?limit=&cursor=` for values not given. */
function pairsInQuery({ url }: Request): [key: string, value: string][] {
  return [...new URL(url).searchParams].filter(([key, value]) => value !== "" && key !== DRY_RUN);
}

async function pairsInBody(
  request: Request,
  route: ApiRoute,
  memory: Reservation,
): Promise<[key: string, value: unknown][]> {
  return Object.entries(await readBody(request, route, memory).catch(() => ({})));
}

/** Refuses an input in the wrong place: to ignore `?policy=lenient` would replace the wrong policy. */
function refuseMisplaced(unread: [string, unknown][], input: Record<string, unknown>, route: ApiRoute): void {
  const isSaid = (key: string, value: unknown): boolean =>
    Object.hasOwn(input, key) &&
    typeof input[key] !== "object" &&
    typeof value !== "object" &&
    String(input[key]) === String(value);
  const misplaced = unread.find(([key, value]) => Object.hasOwn(route.input.shape, key) && !isSaid(key, value));
  if (!misplaced) return;
  const [wrong, right] = route.method === "DELETE" ? ["body", "query"] : ["query", "body"];
  throw new Rejection(
    "invalid_input",
    `A ${route.method} does not take ${quote(misplaced[0])} from the ${wrong}. Its input goes in the path and the ${right}.`,
  );
}

function readQuery(request: Request): object {
  const byKey = Map.groupBy(pairsInQuery(request), ([key]) => key);
  const [repeated] = [...byKey].find(([key, pairs]) => pairs.length > 1 && !LISTS_IN_QUERY.includes(key)) ?? [];
  if (repeated !== undefined) throw new Rejection("invalid_input", `The query repeats ${quote(repeated)}.`);
  return Object.fromEntries(Array.from(byKey, ([key, pairs]) => [key, pairs.map(([, value]) => value).join(",")]));
}

async function readBody(
  request: Request,
  { takesFile, takesExport, readOnly }: ApiRoute,
  memory: Reservation,
): Promise<object> {
  const bytes = await readWithin(request, takesExport ? MAX_EXPORT.bytes : MAX_BODY_BYTES, memory);
  if (!bytes && takesExport) throw new Rejection("too_large", EXPORT_TOO_LARGE);
  if (!bytes)
    throw new Rejection(
      "too_large",
      takesFile ? "The policy is larger than the limit of 1 MiB." : "The body is larger than the limit of 4 MiB.",
    );
  const text = decodeFile(bytes);
  if (takesFile) return { text: text instanceof Undecodable ? text : policyIn(text) };
  if (text instanceof Undecodable) throw new Rejection("bad_request", `The body is not valid JSON: ${text.message}`);
  if (bytes.length === 0) return {};
  let body: unknown;
  try {
    body = parseJson(text, takesExport && { values: MAX_EXPORT.values });
  } catch (error) {
    if (error instanceof JsonError && error.fault === "too_large") throw new Rejection("too_large", EXPORT_TOO_LARGE);
    throw new Rejection("bad_request", `The body is not valid JSON: ${messageOf(error)}.`);
  }
  if (!isObject(body)) throw new Rejection("bad_request", "The body must be a JSON object.");
  const name = new URL(request.url).pathname.split("/").findLast(Boolean) ?? "";
  return readOnly ? settablePart(body, readOnly, name) : body;
}

function readPrecondition(headers: Headers): number[] | "any" | undefined {
  const header = headers.get("if-match")?.trim();
  if (header === undefined) return headers.get("if-none-match")?.trim() === "*" ? [0] : undefined;
  if (header === "*") return "any";
  // Weak tags are accepted, because compression makes an ETag weak. A tag that is not a number matches nothing.
  return header.split(",").flatMap((tag) => /^(?:W\/)?"?(\d{1,15})"?$/.exec(tag.trim())?.slice(1).map(Number) ?? []);
}
