import { Argument, Option } from "commander";
import { commaSeparated } from "../../text/strings.ts";
import type { CliCommand } from "../command.ts";
import { deferred, limitOption, pastTime, wholeNumber, withProfileOptions, yesOption } from "../options.ts";

const OFFLINE =
  "\nA policy file is tried on this machine, unless --workspace, --url, --name or --baseline asks for the gateway.";

const store = (): Promise<typeof import("../policy/store.ts")> => import("../policy/store.ts");
const trials = (): Promise<typeof import("../policy/trials.ts")> => import("../policy/trials.ts");

export function addPolicyCommands(program: CliCommand): void {
  const policy = program.command("policy").description("check, try, save and restore policies");
  const command = (usage: string, description: string): CliCommand =>
    policy
      .command(usage)
      .description(description)
      .option("--name <name>", "a named policy, in place of the workspace's")
      .addOption(
        new Option("--baseline", "the baseline, which binds every agent beside its own policy").conflicts("name"),
      );
  addTrials(command);
  addStorage(command);
  policy.command("list").description("list the workspace's policies").action(deferred(store, "list"));
}

function addTrials(command: (usage: string, description: string) => CliCommand): void {
  const tools = new Option("--tools <file>", "a saved tool list, for tools' names, categories and schemas");
  command("check <file>", "find a policy's errors and likely mistakes; - is standard input")
    .addOption(tools)
    .option("--strict", "fail on warnings too")
    .addHelpText("after", OFFLINE)
    .examples(
      "wicket policy check policy.yaml --tools tools.json --strict",
      "wicket policy check policy.yaml -w support",
    )
    .action(deferred(trials, "check"));
  command("explain [file]", "say how one call is decided, by a file or by the policy in force")
    .requiredOption("--tool <name>", "the tool, as agents see it")
    .option("--args <json>", "its arguments, or @FILE to read them")
    .option("--agent <name>", "who calls; in a workspace, that agent's groups apply")
    .option("--groups <names>", "the caller's groups, separated by commas", commaSeparated)
    .option("--at <time>", "when, such as 2027-01-31T09:00:00Z; default: now")
    .option("--server <name>", "the tool's server, for a file without a workspace")
    .addOption(tools)
    .addHelpText("after", OFFLINE)
    .examples(`wicket policy explain policy.yaml --tool refund --args '{"amount": 250}'`)
    .action(deferred(trials, "explain"));
  command(
    "test <file> [cases]",
    "run calls with expected outcomes against a file; with only the cases, the policy in force",
  )
    .usage("[options] [file] <cases>")
    .addOption(tools)
    .addHelpText("after", OFFLINE)
    .addHelpText("after", "The cases are a list, such as: - { tool: refund, args: { amount: 9000 }, expect: denied }")
    .examples("wicket policy test policy.yaml cases.yaml", "wicket policy test cases.yaml -w support")
    .action(deferred(trials, "test"));
  command("replay [file]", "show which of the logged calls a draft would decide otherwise")
    .option("--agent <agent>", "this agent's calls, whichever policy it had")
    .option("--since <when>", "a span back from now, such as 7d, or a date or time", pastTime)
    .option("--until <when>", "the same; exclusive", pastTime)
    .option("-n, --limit <count>", "how many calls to read, counted from the newest (default: 10000)", wholeNumber(1))
    .addOption(
      new Option(
        "--against <what>",
        "compare with the logged outcomes, or with the policy in force (default: log)",
      ).choices(["log", "policy"]),
    )
    .option("--exit-code", "fail if an outcome would change")
    .examples("wicket policy replay draft.yaml --since 7d")
    .action(deferred(trials, "replay"));
}

function addStorage(command: (usage: string, description: string) => CliCommand): void {
  const ifMatch = new Option(
    "--if-match <revision>",
    "only if this is the newest revision; 0 means that there is none",
  ).argParser(wholeNumber(0));
  command("push <file>", "save a policy; it binds the next call")
    .addOption(ifMatch)
    .examples(
      "wicket policy push policy.yaml --if-match 4",
      "wicket policy push ro.yaml --name read-only",
      "wicket policy push company.yaml --baseline",
    )
    .changesAccess()
    .action(deferred(store, "push"));
  command("pull", "print the policy as it was written")
    .option("--revision <revision>", "an earlier revision", wholeNumber(1))
    .option("-o, --output <file>", "write it to a file")
    .examples("wicket policy pull -o policy.yaml")
    .action(deferred(store, "pull"));
  command("diff [file]", "show what a file would change, or else what the newest revision did")
    .option("--from <revision>", "compare from this revision", wholeNumber(0))
    .option("--to <revision>", "compare to this revision", wholeNumber(1))
    .option("--exit-code", "fail if there is a difference")
    .examples("wicket policy diff policy.yaml", "wicket policy diff --from 2 --to 5")
    .action(deferred(store, "diff"));
  command("history", "list the revisions, newest first").addOption(limitOption(20)).action(deferred(store, "history"));
  command("rollback", "save an earlier revision again, as the newest")
    .argument("<revision>", "as history lists it", wholeNumber(1))
    .addOption(ifMatch)
    .examples("wicket policy rollback 3")
    .changesAccess()
    .action(deferred(store, "rollback"));
  withProfileOptions(
    command("recommend", "show the recommended rules for the tools that the policy leaves to its default"),
    { hasLog: true },
  )
    .option("--agent <agent>", "with learned: this agent's calls, whichever policy it had")
    .option("--since <when>", "with learned: a span back from now, such as 7d, or a date or time", pastTime)
    .option("--until <when>", "the same; exclusive", pastTime)
    .option("--server <name>", "only this server's tools")
    .option("--tool <name>", "only this tool's rule")
    .option("--catalog-server <slug>", "only the rules for this catalogue server's tools")
    .option("--attack <slug>", "only the rule that the catalogue gives against this attack")
    .option("--only", "allow that tool and no other")
    .option("--apply", "save the result; your own rules and comments stay")
    .addOption(ifMatch)
    .examples(
      "wicket policy recommend --profile guarded --trust example.com --apply",
      "wicket policy recommend --profile learned --since 30d",
      "wicket policy recommend --server billing",
      "wicket policy recommend --tool search --only --apply",
    )
    .changesAccess()
    .action(deferred(() => import("../policy/recommend.ts"), "recommend"));
  command("tool-search", "show the tokens that find_tools and call_tool save, or turn them on or off")
    .addArgument(new Argument("[state]", "on lists those two in place of all the tools").choices(["on", "off"]))
    .addOption(ifMatch)
    .examples("wicket policy tool-search", "wicket policy tool-search on")
    .action(deferred(store, "toolSearch"));
  command("delete", "delete a policy; its agents' calls are then refused, unless it is the baseline")
    .addOption(ifMatch)
    .addOption(yesOption())
    .changesAccess()
    .action(deferred(store, "remove"));
}
