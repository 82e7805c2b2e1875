import type { ServerJson } from "../../control/servers.ts";
import { dropWarningIn } from "../../state/workspace/credentials.ts";
import { plural } from "../../text/strings.ts";
import { undefinedIf, type WorkspaceApi } from "../api-client.ts";
import type { CliCommand } from "../command.ts";
import { type ConfirmOptions, confirm } from "../confirm.ts";
import { type GlobalOptions, openWorkspace } from "../connection.ts";
import { Failure } from "../failure.ts";
import { type HeaderOptions, readHeaders } from "../headers.ts";
import { collectWords, wholeNumber, withHeaderOptions, yesOption } from "../options.ts";
import { fields, show, table, timeOf, warningLines, withProgress } from "../output.ts";
import { addCredentialCommands } from "./server-credentials.ts";
import { addToolCommands } from "./server-tools.ts";
import { addTunnelAdminCommands } from "./tunnel.ts";

interface AddOptions extends GlobalOptions, HeaderOptions, ConfirmOptions {
  credentials?: string;
  tokenHeader?: string;
  plain?: string[] | false;
  prefix?: string;
  expose?: string[];
  timeout?: number;
  replace?: boolean;
}

export function addServerCommands(program: CliCommand): void {
  const server = program.command("server").description("put MCP servers behind the gateway, and review their tools");
  withHeaderOptions(server.command("add <name> <url>"))
    .description("add a remote server and pin its tools")
    .option("--plain <names>", "headers and query parameters that are no secret, and are never masked", collectWords)
    .option("--no-plain", "empty that list")
    .option("--credentials <mode>", "personal: each agent needs its own credential; shared: the default")
    .option("--token-header <name>", "the header for a token that a member pastes (default Authorization)")
    .option("--prefix <text>", "put this before each of its tools' names")
    .option("--expose <features>", "also pass resources, prompts, sampling, elicitation or roots", collectWords)
    .option("--timeout <seconds>", "how long a call may take", wholeNumber(1))
    .option("--replace", "change a server that exists; what is not given stays, headers only on the same origin")
    .addOption(yesOption())
    .examples(
      "wicket server add docs https://docs.example.com/mcp --expose resources,prompts",
      "wicket server add billing https://billing.example.com/mcp --header-env Authorization=BILLING_AUTH",
      "wicket server add github https://github.example.com/mcp --credentials personal",
    )
    .changesAccess()
    .action(add);
  server.command("list").description("list the servers, with their health").workspaceAction(list);
  server.command("show <name>").description("show a server's settings and last error").workspaceAction(read);
  server.command("refresh <name>").description("list a server's tools again").reportsEffect().workspaceAction(refresh);
  addCredentialCommands(server);
  addToolCommands(server);
  addTunnelAdminCommands(server);
  server
    .command("remove <name>")
    .description("remove a server with its credentials and pins")
    .addOption(yesOption())
    .changesAccess()
    .workspaceAction(remove);
}

async function add(name: string, url: string, options: AddOptions): Promise<void> {
  const headers = await readHeaders(options);
  const api = await openWorkspace(options);
  const old = await api.call("GET /servers/:server", { server: name }).catch(undefinedIf("not_found"));
  if (old && !options.replace)
    throw new Failure(`The server ${name} exists, at ${old.url}. Add --replace to change it.`);
  const { prefix, expose = old?.expose, timeout = old?.timeout } = options;
  const plain = options.plain === false ? [] : options.plain;
  const { credentials, tokenHeader: token_header } = options;
  const settings = { server: name, url, headers, plain, prefix, expose, timeout, credentials, token_header };
  const save = (drop_credentials?: true): Promise<ServerJson> =>
    withProgress(
      `Waiting for ${name} to list its tools`,
      api.call("PUT /servers/:server", { ...settings, drop_credentials }),
    );
  const saved = await save().catch(async (error: unknown) => {
    const warning = error instanceof Failure && dropWarningIn(error.reply?.details);
    if (!warning) throw error;
    await confirm(options, `${warning} Move it?`);
    return save(true);
  });
  show(options, saved, (server) => [
    `${old ? "Changed" : "Added"} the server ${name}, with ${plural(server.tool_count, "tool")}.`,
    ...(server.prefix ? [`Agents and policies see its tools' names with the prefix ${server.prefix}`] : []),
    ...(server.masked?.length
      ? [`Masked in what it sends: the values of ${server.masked.join(", ")}. If one is no secret, name it in --plain.`]
      : []),
    ...cautions(api, server),
    `Next: wicket server tools ${name} --workspace ${api.workspace}`,
  ]);
}

async function list(api: WorkspaceApi, options: GlobalOptions): Promise<void> {
  show(options, await api.call("GET /servers"), ({ servers }) =>
    table(servers, "No servers. Run: wicket server add NAME URL", {
      NAME: ({ name }) => name,
      HEALTH: ({ health, oauth }) => (oauth.endsWith("connect_needed") ? oauth : health.status),
      TOOLS: ({ tool_count }) => tool_count,
      UNREVIEWED: ({ unreviewed }) => unreviewed,
      URL: ({ url }) => url,
    }),
  );
}

async function read(api: WorkspaceApi, name: string, options: GlobalOptions): Promise<void> {
  show(options, await api.call("GET /servers/:server", { server: name }), (server) => {
    const { health, info, protocol } = server;
    const details = fields({
      Name: server.name,
      URL: server.url,
      Headers: server.header_names.join(", ") || null,
      Masked: server.masked?.join(", ") || undefined,
      "Never masked": server.plain.join(", ") || undefined,
      Prefix: server.prefix || null,
      Exposes: ["tools", ...server.expose].join(", "),
      Timeout: `${server.timeout} s`,
      Protocol: `${protocol.version}, ${protocol.transport}`,
      "Calls itself": `${info.name} ${info.version}`.trim() || null,
      Tools: server.listed_at && `${server.tool_count}, listed at ${timeOf(server.listed_at)}`,
      "Agents act with":
        server.credential_mode === "personal"
          ? `personal credentials, ${server.credentials.filter(({ holder }) => holder !== "workspace").length} connected`
          : undefined,
      Credentials: shownCredentials(server) || undefined,
      Health: `${health.status}, checked at ${timeOf(health.checked_at)}`,
      "Last error": health.last_error === null ? undefined : `${timeOf(health.last_error_at)} ${health.last_error}`,
    });
    return [...details, ...cautions(api, server)];
  });
}

async function refresh(api: WorkspaceApi, name: string, options: GlobalOptions): Promise<void> {
  const listing = api.call("POST /servers/:server/refresh", { server: name });
  show(options, await withProgress(`Waiting for ${name} to list its tools`, listing), (server) => [
    `The server ${name} has ${plural(server.tool_count, "tool")}.`,
    ...cautions(api, server),
  ]);
}

async function remove(api: WorkspaceApi, name: string, options: GlobalOptions & ConfirmOptions): Promise<void> {
  await api.call("GET /servers/:server", { server: name });
  await confirm(options, `Remove the server ${name} from ${api.workspace}, with its credentials and pins?`);
  await api.call("DELETE /servers/:server", { server: name });
  show(options, { deleted: name }, () => `Removed the server ${name}.`);
}

/** A personal server may have thousands of credentials, so only the workspace's is shown for it. */
function shownCredentials({ credentials, credential_mode }: ServerJson): string {
  const shown = credentials.filter(({ holder }) => credential_mode === "shared" || holder === "workspace");
  return shown.map(({ holder, status }) => `${holder} ${status}`).join(", ");
}

function cautions({ workspace }: WorkspaceApi, { name, unreviewed, warnings }: ServerJson): string[] {
  const review = `${plural(unreviewed, "definition")} to review: wicket server changes ${name} --workspace ${workspace}`;
  return [...warningLines(warnings), ...(unreviewed > 0 ? [review] : [])];
}
