// Finding destinations in running text. Every repeat in these patterns is bounded, so a search takes linear time.
import tlds from "tlds" with { type: "json" };
import { unescaped } from "../../text/escapes.ts";
import { wordSet } from "../../text/strings.ts";
import { asAddresses, asHost, asNumber, type Destination } from "./destination.ts";

const TLDS = new Set([...tlds, ...wordSet("example test invalid localhost local internal onion")]);
/** A name that ends in one of these is a host even without a scheme or a path. Code seldom has such a name. */
const PLAIN_TLDS = wordSet("com org edu gov xyz example invalid onion");
/** Outside files, so is a name that ends in one of these, or in a country's code. */
const COMMON_TLDS = wordSet(
  "net mil info biz app dev top page link click live store cloud space website online site tech club shop pro icu vip",
);
/** These countries' codes far more often end a file's name or a property in code. */
const AMBIGUOUS_TLDS = wordSet(
  "ac am as at by cc cd cf cl cx cy do gd ge gt id in is it la lt md mk ml mm mo ms ne no pl pm ps py re rs sc sh so st sv td tf to tr ws",
);

const LABEL = String.raw`[\p{L}\p{N}][\p{L}\p{N}_-]{0,62}`;
const URL_START = /:(?:\/\/|(?<=https?:)[\\/]{0,4})[\\/]{0,8}([^\s/?#<>"]{1,400})/gi;
const DOTTED_NAME = new RegExp(
  String.raw`(?<![\p{L}\p{N}]|[\p{L}\p{N}][_-]{1,62})(?:${LABEL}\.){1,12}(\p{L}{2,24}|xn--[\w-]{2,59}|\d{1,3})(?![\p{L}\p{N}])`,
  "giu",
);
/** Far cheaper than `DOTTED_NAME`, and finds each word that it could match in. */
const INNER_DOT = /[^\s.]\.(?:[^\s\d.,;:)"']{2}|\d{1,3}\.\d{1,3}\.\d)/g;
const LOCAL_PART = /[\p{L}\p{N}._%+-]{0,64}$/u;
/** A link to this machine reaches no stranger, and the other hosts only name standards. */
const HARMLESS_HOST = /^(?:localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\]|w3\.org|(?:json-)?schema\.org)$/;
const ENTITIES: Record<string, string> = { colon: ":", sol: "/", period: ".", commat: "@", tab: "", newline: "" };
const MAX_WORD = 1000;

const NUMBERS = new RegExp(
  [
    String.raw`\b[A-Z]{2}\d{2}(?:[A-Z\d]{0,4}\d{7}[A-Z\d]{0,22}|(?: [A-Z\d]{4}){2,7} \d[A-Z\d]{0,3})\b`,
    String.raw`\b[a-z]{2}\d{2}(?: ?\d){11,30}\b`,
    String.raw`\b0x[\da-fA-F]{40}\b|\bbc1[a-z\d]{25,60}\b`,
    String.raw`(?<![\w+)])\+[1-9](?:[ ().-]{0,2}\d){7,14}(?!\d)`,
    String.raw`(?<![\w.-])(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?![\w-])`,
    String.raw`(?<=\b(?:[Aa]ccount|[Aa]cct|[Pp]hone|[Tt]el|[Cc]all)(?: number| no)?[.:# ]{1,3})\d(?:[ -]?\d){6,24}`,
  ].join("|"),
  "g",
);

/** Where a text stands. In a file a dotted name is mostly code, and in a path it is a folder's. */
export type Setting = "message" | "file" | "path";

export function* mentionsIn(given: string, setting: Setting = "message"): Generator<Destination> {
  const text = plain(given);
  // An escape can make a link seem to end early, as in example.com%2F@other.example, so the raw text is read too.
  for (const [, authority = ""] of text === given ? [] : given.matchAll(URL_START))
    if (/@|&$/.test(authority)) yield { kind: "other", value: authority };
  for (const { 0: whole, 1: authority = "", index } of text.includes(":") ? text.matchAll(URL_START) : []) {
    const isWeb = /(?:http|ftp|ws)s?$/i.test(text.slice(Math.max(index - 5, 0), index));
    const name = withoutPunctuation(authority);
    const isPlaceholder = /^(?:[${]|%s)/.test(name) && !name.includes("@");
    if (name !== "" && !isPlaceholder && (isWeb || (name.includes(".") && !whole.startsWith(":///"))))
      yield* hostNamed(name);
  }
  for (const word of dottedWords(text)) yield* namesIn(word, setting);
  for (const [number] of /\d{3}|\+\d/.test(text) ? text.matchAll(NUMBERS) : [])
    yield asNumber(number) ?? { kind: "other", value: number };
}

/** Punctuation ends a link in a sentence, unless what follows could move it to another host. */
function withoutPunctuation(authority: string): string {
  const end = authority.search(/['`|,;()]/);
  const isWhole = end === -1 || /@|\.[\p{L}\p{N}]/u.test(authority.slice(end));
  return (isWhole ? authority : authority.slice(0, end)).replace(/[.:!*_\]}\\]{1,20}$/, "");
}

function hostNamed(name: string): Destination[] {
  const host = asHost(name) ?? { kind: "other", value: name };
  return HARMLESS_HOST.test(host.value) ? [] : [host];
}

/** As a browser, a mail client or a reader would see the text. */
function plain(text: string): string {
  const decoded = /[%&\\]/.test(text)
    ? unescaped(unescaped(text))
        .replace(/&(\w{3,7});/g, (entity, name: string) =>
          Object.hasOwn(ENTITIES, name.toLowerCase()) ? (ENTITIES[name.toLowerCase()] ?? "") : entity,
        )
        .replace(/\\[nrt]/g, " ")
    : text;
  if (!/[^\0-\x7f]/.test(decoded)) return decoded;
  // Chinese and Japanese put no blank around a name, and have a full stop of their own.
  return decoded
    .normalize("NFKC")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .replace(/(?<=\w)。(?=[a-z])/gi, ".")
    .replace(/(?<=\.[a-z]{2,24})(?=[^\0-\u052f])|(?<=[\u3000-\ud7ff])(?=\w)/gi, " ");
}

function* dottedWords(text: string): Generator<string> {
  const dots = new RegExp(INNER_DOT);
  for (let dot = dots.exec(text); dot; dot = dots.exec(text)) {
    let [start, end] = [dot.index, dot.index];
    while (start > 0 && dot.index - start < MAX_WORD && text.charCodeAt(start - 1) > 32) start--;
    while (end < text.length && end - dot.index < MAX_WORD && text.charCodeAt(end) > 32) end++;
    yield text.slice(start, end);
    // The pieces of a very long word overlap, so that no name is lost at a cut.
    dots.lastIndex = end - dot.index < MAX_WORD ? Math.max(end, dots.lastIndex) : end - MAX_WORD / 2;
  }
}

function* namesIn(word: string, setting: Setting): Generator<Destination> {
  for (const { 0: name, 1: ending = "", index } of word.matchAll(DOTTED_NAME)) {
    const [before, after] = [
      word.slice(Math.max(index - 65, 0), index),
      word.slice(index + name.length, index + name.length + 80),
    ];
    const isIp = /^\d{1,3}(?:\.\d{1,3}){3}$/.test(name);
    const tld = ending.toLowerCase();
    // The first is the part of an address before its @.
    if (/^[\w.+-]{0,64}@[^\s@]+\./.test(after) || !(isIp || TLDS.has(tld) || tld.startsWith("xn--"))) continue;
    const local = before.endsWith("@") ? LOCAL_PART.exec(before.slice(0, -1).replace(/"$/, ""))?.[0] : undefined;
    if (local && !after.match(/^:[\w/~]/)) {
      const address = `${local.replace(/^[._%+-]+/, "")}@${name}`;
      yield* asAddresses(address) ?? [{ kind: "other", value: address }];
    } else if (
      local ||
      before.endsWith("\\\\") ||
      (setting !== "path" && isHost({ name, tld, isIp, before, after }, setting))
    )
      yield* hostNamed(name);
  }
}

interface DottedName {
  name: string;
  tld: string;
  isIp: boolean;
  before: string;
  after: string;
}

/** `config.py` and `user.name` end in real top-level domains, so most endings need more evidence. */
function isHost({ name, tld, isIp, before, after }: DottedName, setting: Setting): boolean {
  if (/^www\./i.test(name) || before.endsWith("//")) return true;
  if (isIp) return !/[v=.-]$/.test(before);
  // These are a hidden file, as in .env.example, and a member of an object.
  if (/(?:^|[/"'`])\.$/.test(before) || /^(?:self|this)\./.test(name) || /^_\w/.test(after)) return false;
  if (PLAIN_TLDS.has(tld)) return true;
  if (after.startsWith("(") || /[/\\]$/.test(before)) return false;
  if (/^(?::\d{2,5})?\/[a-z?#]|^\?\w+=/i.test(after)) return true;
  return (
    setting === "message" &&
    (/^\/\w/.test(after) || COMMON_TLDS.has(tld) || (tld.length === 2 && !AMBIGUOUS_TLDS.has(tld)))
  );
}
