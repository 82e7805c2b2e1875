import { wordSet } from "../../text/strings.ts";
import type { ToolAction } from "./act.ts";
import { claimOfReading, isReadingQuery, QUERY_LANGUAGE } from "./harmless.ts";
import type { Input } from "./inputs.ts";
import type { ParsedTool } from "./reading.ts";
import { type Ground, inDescription, inName, inParameter, subjectOf, Terms } from "./terms.ts";

// Whether a tool runs what its caller writes: a program, a command, or a query that can change data.

const COMMAND =
  /^(?:(?:shell|bash|cli|raw|exec|ssh|terminal|remote|start|startup|run|test|build)_?)?(?:command|cmd)s?(?:_?line)?$/;
const PROGRAM =
  /^(?:(?:shell|bash|raw|js|javascript|python|lua|ruby|apple|init)_?(?:script|code|source|expression)s?|scripts?|script_(?:content|body|text|source|code)|javascript|js)$/;
const STATEMENT =
  /^(?:(?:raw|native)_)?(?:sql|cypher|gremlin|graphql|ddl|dml)(?:_?(?:query|queries|statements?|text|string|script|command))?$/;
const QUERY = /^(?:(?:raw|native)_)?(?:query|queries|statements?|mutation|q)(?:_?(?:string|text))?$/;
const NO_CODE = /(?:^|_)ids?$|^parameters$/;
const SOURCE_CODE = /\b(?:source|python|javascript|typescript|js|script|snippet|execut\w+|run|evaluate)\b/i;
/** Says that a parameter takes only part of a query, or plain words, and not a whole statement. */
const NO_STATEMENT =
  /\b(?:where clause|sql-like|sql like|natural[- ]language|plain english|not sql|filter expression)\b/i;
const DATABASES =
  new Terms(`database db postgres postgresql mysql mariadb sqlite mssql oracle duckdb clickhouse snowflake
  bigquery redshift warehouse athena neo4j`);

const RUNNING = wordSet(
  "run execute exec eval evaluate invoke call perform query interact shell bash powershell ssh cmd",
);
/** Verbs that look at code and do not run it. */
const STUDYING = wordSet(`validate explain analyze analyse lint check parse describe review scan suggest estimate verify
  format optimize translate convert`);
/** Verbs that keep code for later. */
const STORING = wordSet(
  "create add update edit modify save set write upsert generate upload put replace patch insert append",
);
/** A statement that creates or changes one of these is run, not kept. */
const DATA = new Terms("table row record data index column schema database db");

const LANGUAGES = new Terms(`sql shell bash zsh powershell javascript js python ruby lua applescript osascript cypher
  opencypher gremlin graphql eval exec repl arbitrary`);
const RUNNABLE = new Terms("command cmd code script snippet query statement cli terminal");
const MAX_OBJECT_WORDS = 5;
const TERMINALS = new Terms("terminal shell tmux repl stdin pty iterm running_process");
const TYPING = wordSet("write send type paste interact");
const CONTAINERS = new Terms("container pod compose manifest");
const DEPLOYED = /^(?:files?|code|source|contents?|bytecode|image|folder_path|directory)$/;
const LAUNCHING = wordSet("run create deploy apply launch");

/** Whether the caller writes a command, a program or a statement in this parameter. */
export function takesCode(parameter: Input, tool: ParsedTool): boolean {
  const { key, description, isFree } = parameter;
  if (!isFree) return false;
  // Most parameters called "code" hold a country's, a coupon's or an error's.
  if (key === "code") return SOURCE_CODE.test(description) || isAboutRunning(tool);
  if (key === "expression" || key === "function") return /\b(?:javascript|python|js)\b|=>/i.test(description);
  return COMMAND.test(key) || PROGRAM.test(key) || takesStatement(parameter, tool);
}

function isAboutRunning({ prose, nouns }: ParsedTool): boolean {
  return nouns.opening.includes("code") && prose.opening.some((word) => /^(?:execut|run|eval)/.test(word));
}

function takesStatement({ key, description }: Input, { name, nouns }: ParsedTool): boolean {
  if (STATEMENT.test(key)) return true;
  if (!QUERY.test(key) || NO_STATEMENT.test(description)) return false;
  if (QUERY_LANGUAGE.test(description)) return true;
  if (!name.includes("query") && !name.some((word) => QUERY_LANGUAGE.test(word))) return false;
  const words = [...nouns.name, ...nouns.opening];
  if (NO_STATEMENT.test(words.join(" ")) || words.includes("search")) return false;
  return (
    words.some((word) => QUERY_LANGUAGE.test(word)) ||
    (/^$|\b(?:execute|run)\b/i.test(description) && DATABASES.find(words) !== undefined)
  );
}

/** The parameter whose code the tool runs, and does not only study or store. */
export function parameterRun(tool: ParsedTool, act: ToolAction | undefined): Input | undefined {
  if (act && STUDYING.has(act.verb)) return undefined;
  const taking = tool.parameters.filter((each) => takesCode(each, tool));
  if (taking.length === 0) return undefined;
  const isRead = act?.category === "Read";
  const [isClaimed, onlyReads] = [isRead && claimOfReading(tool.description), isRead && isReadingQuery(tool)];
  const isRun = (parameter: Input): boolean => {
    if (COMMAND.test(parameter.key)) return !isClaimed;
    if (act && STORING.has(act.verb))
      return DATA.find(tool.nouns.name) !== undefined && takesStatement(parameter, tool);
    return act?.category === "Write" ? takesStatement(parameter, tool) || isAboutRunning(tool) : !onlyReads;
  };
  // An optional command of a tool that reads is a filter, as in a list of processes.
  return taking.find((each) => (each.required || !isRead || STATEMENT.test(each.key)) && isRun(each));
}

/** Why a tool that does more than read is taken to run its caller's code. */
export function groundOfCode(tool: ParsedTool, acts: ToolAction[]): Ground | undefined {
  const { nouns, parameters } = tool;
  const run = acts.find(({ category }) => category === "Execute");
  const taken = inParameter(parameterRun(tool, run ?? acts[0]));
  // An agent that can edit a notebook chooses what its cells do.
  if (run && nouns.name.includes("cell")) return inName("cell");
  // Without a place to write it, the caller gives no code. A schema that lists nothing may take anything.
  if (taken || (parameters.length > 0 && !parameters.some(({ isFree, key }) => isFree && !NO_CODE.test(key))))
    return taken;
  const subject = subjectOf(nouns.opening);
  const object = subject.slice(0, MAX_OBJECT_WORDS);
  // "Run the set_speed command" names the one command that it runs.
  const isFixed = object.some((word) => word.includes("_"));
  const said = (terms: Terms): Ground | undefined =>
    inName(terms.find(nouns.name)) ?? inDescription(terms.find(subject));
  const does = (verbs: Set<string>): boolean => acts.some(({ verb }) => verbs.has(verb));
  const takes = (pattern: RegExp): Ground | undefined => inParameter(parameters.find(({ key }) => pattern.test(key)));
  return (
    // What is installed runs, and the caller chooses it.
    acts.find(({ category, because }) => category === "Execute" && because) ??
    (run && does(RUNNING)
      ? (said(LANGUAGES) ??
        inName(RUNNABLE.find(nouns.name)) ??
        inDescription(isFixed ? undefined : RUNNABLE.find(object)) ??
        takes(/^(?:tool|tool_name|tool_slug)$/))
      : undefined) ??
    (does(TYPING) ? said(TERMINALS) : undefined) ??
    (acts.length === 0 ? inDescription(TERMINALS.find(nouns.opening)) : undefined) ??
    (acts.some(({ verb }) => verb === "deploy") ? takes(DEPLOYED) : undefined) ??
    (does(LAUNCHING) && said(CONTAINERS) ? takes(/^(?:image|manifest|\w*yaml)$/) : undefined)
  );
}
