import { wordSet } from "../../text/strings.ts";
import type { ToolAction } from "./act.ts";
import { takesCode } from "./code.ts";
import type { Input } from "./inputs.ts";
import type { ParsedTool } from "./reading.ts";
import { takesOutputFile } from "./saving.ts";
import { type Ground, inDescription, inName, inParameter, subjectOf, Terms } from "./terms.ts";

// A tool that reads can still carry data to a host, or may do more than its definition lets on.

const HOST =
  /(?:^|_)(?:url|uri|href|link|webhook|website|webpage|host|hostname|fqdn|domain|endpoint|nameserver|proxy|relay|dsn|connection_string)s?(?:_\d+|_list|_name|_or_\w+)?$|^urls?_|^(?:site|remote|ip|ip_address|server_address)$/;
const HOST_FORMAT = /^(?:ur[il]|iri|uri-reference|(?:idn-)?hostname|ipv[46])$/;
const DOCUMENTATION = /\b(?:see|docs|documentation|learn more|more info\w*)\b.*/is;
const HOST_DESCRIBED =
  /\b(?:urls?|uris?|host ?names?|domain names?|ip address|web ?(?:page|site)s?)\b|(?:http|ws)s?:\/\//i;
/** Parameters whose URL is not fetched: a search only looks for it, and an id parameter only takes the id from it. */
const NO_HOST =
  /^(?:q|query|search\w*|keywords?|filters?|fields|cursor|sort\w*|\w*_?token)$|(?:^|_)(?:id|key|slug|selector)s?$/;
const REACHING = new Terms(`a_url any_url given_url the_url from_url webpage web_page scrape crawl curl wget traceroute
  nslookup whois http_request`);

function namesHost({ key, format, description, isFree }: Input): boolean {
  if (!isFree || /^(?:in|ex)clude_/.test(key)) return false;
  if (HOST.test(key) || HOST_FORMAT.test(format)) return true;
  return !NO_HOST.test(key) && HOST_DESCRIBED.test(description.replace(DOCUMENTATION, ""));
}

export function groundOfHost({ nouns, parameters }: ParsedTool): Ground | undefined {
  const taken = inParameter(parameters.find(namesHost));
  if (taken || (parameters.length > 0 && !parameters.some(({ isFree }) => isFree))) return taken;
  return (
    inName(REACHING.find(nouns.name) ?? nouns.name.find((word) => word === "url")) ??
    inDescription(REACHING.find(subjectOf(nouns.opening))) ??
    inParameter(parameters.find(({ key }) => key === "port"))
  );
}

/** Verbs that leave no doubt. Others may also store or send what they work out: "generate", "test", "ask". */
const PLAIN_READS =
  wordSet(`get list read fetch retrieve search find lookup look describe show view query count check inspect
  browse enumerate filter return ls cat grep glob locate recall peek diff compare calculate whoami exists`);
const SENDING = /^(?:recipients?|cc|bcc|send_to|reply_to|notify\w*|callback\w*|email_to|to_emails?|body|payload)$/;
const SELECTOR = /^(?:action|operation|method|http_method)$/;

/** Why the evidence that a tool only reads is weak. */
export function groundOfDoubt(tool: ParsedTool, acts: ToolAction[]): Ground | undefined {
  const isDoubtful = (each: Input): boolean =>
    each.isFree &&
    (SENDING.test(each.key) ||
      (each.required && SELECTOR.test(each.key)) ||
      takesOutputFile(each) ||
      takesCode(each, tool));
  const isPlain = acts.some(({ verb }) => PLAIN_READS.has(verb));
  return inParameter(tool.parameters.find(isDoubtful)) ?? (isPlain ? undefined : acts[0]);
}
