import * as z from "zod";
import { plural, quote } from "../json/text.ts";
import { FEATURES, type Feature } from "../mcp/capabilities.ts";
import type { Problem } from "../policy/model.ts";
import { found, unwrap } from "../state/rejection.ts";
import { reviewOf, reviewOfInstructions } from "../state/workspace/review.ts";
import type { ServerDetail } from "../state/workspace/workspace.ts";
import { checkReachable, headers, inputOf, iso, nothing, oneOf, seconds, slug, text, url } from "./inputs.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";

const DEFAULT_TIMEOUT_SECONDS = 300;
/** What the stricter model APIs accept as a tool's name. */
const PORTABLE_NAME = /^[\w-]{1,64}$/;

export interface ServerView {
  name: string;
  /** With what looks like a credential masked. */
  url: string;
  header_names: string[];
  prefix: string;
  expose: Feature[];
  timeout: number;
  protocol: { version: string; transport: "streamable_http" | "http_sse" };
  /** As the server describes itself. Nothing verifies it. */
  info: { name: string; version: string };
  tool_count: number;
  /** How many definitions, the instructions included, nobody has accepted. */
  unreviewed: number;
  withheld: { name: string; reason: string }[];
  listed_at: string;
  health: { status: "ok" | "failing"; checked_at: string; last_error: string | null; last_error_at: string | null };
  warnings: Problem[];
}

export const listServers = workspaceOperation({
  summary: "Lists the servers, with their health and last error.",
  role: "viewer",
  input: nothing,
  run: async ({ store }) => ({ servers: (await unwrap(store.servers())).map(present) }),
});

export const readServer = workspaceOperation({
  summary: "Reads a server. Its credentials are never shown.",
  role: "viewer",
  input: inputOf({ server: text }),
  run: async (context, { server }) => present(await serverDetail(context, server)),
});

export const putServer = workspaceOperation({
  summary: "Adds or changes a server. Nothing is stored unless its tools can be listed.",
  role: "admin",
  audit: "server.put",
  input: inputOf({
    server: slug,
    url,
    headers: headers.nullish(),
    prefix: text.regex(/^[\w.-]{0,64}$/, "A prefix has at most 64 letters, digits, _, - or dots.").nullish(),
    expose: z.array(oneOf(FEATURES), `Expected a list of any of ${FEATURES.join(", ")}.`).nullish(),
    timeout: seconds(86_400).nullish(),
  }),
  async run(context, { server, ...given }) {
    checkReachable(context.env, given.url);
    const input = {
      url: given.url,
      headers: given.headers ?? undefined,
      prefix: given.prefix ?? undefined,
      expose: FEATURES.filter((feature) => given.expose?.includes(feature)),
      timeoutMs: Math.ceil((given.timeout ?? DEFAULT_TIMEOUT_SECONDS) * 1000),
    };
    await unwrap(context.store.putServer(context.act, server, input));
    return present(await serverDetail(context, server));
  },
});

export const refreshServer = workspaceOperation({
  summary: "Lists a server's tools again.",
  role: "editor",
  audit: "server.refresh",
  input: inputOf({ server: text }),
  async run(context, { server }) {
    await unwrap(context.store.refreshServer(context.act, server));
    return present(await serverDetail(context, server));
  },
});

export const deleteServer = workspaceOperation({
  summary: "Removes a server with its credentials and pins.",
  role: "admin",
  audit: "server.delete",
  input: inputOf({ server: text }),
  run: ({ act, store }, { server }) => unwrap(store.removeServer(act, server)),
});

export async function serverDetail({ store }: WorkspaceContext, name: string): Promise<ServerDetail> {
  return found((await unwrap(store.servers(name)))[0], "such server");
}

function present({ server, tools }: ServerDetail): ServerView {
  const { name, display_url, header_names, prefix, expose, profile, last_error } = server;
  const withheld = tools.flatMap(({ own_name, problem, name: visibleAs, takenBy }) => {
    const reason =
      problem ??
      (visibleAs === null ? `its name belongs to the server ${quote(takenBy ?? "")}; give this one a prefix` : null);
    return reason === null ? [] : [{ name: own_name, reason }];
  });
  const awkward = tools.flatMap((tool) =>
    tool.name === null || tool.problem || PORTABLE_NAME.test(tool.name) ? [] : [tool.name],
  );
  const warnings = [
    ...withheld.slice(0, 20).map((tool) => `${quote(tool.name)} is withheld from agents: ${tool.reason}.`),
    ...awkward
      .slice(0, 1)
      .map(
        (first) =>
          `Some model APIs refuse names that are longer than 64 characters or hold more than letters, digits, _ and -. That concerns ${plural(awkward.length, "tool")}, such as ${quote(first)}.`,
      ),
  ];
  return {
    ...{ name, url: display_url, header_names, prefix, expose, timeout: server.timeout_ms / 1000 },
    protocol: { version: profile.version, transport: profile.transport === "sse" ? "http_sse" : "streamable_http" },
    info: profile.info,
    tool_count: tools.length - withheld.length,
    unreviewed: tools.filter(reviewOf).length + (reviewOfInstructions(server) ? 1 : 0),
    withheld,
    listed_at: iso(server.listed_at),
    health: {
      status: server.healthy ? "ok" : "failing",
      checked_at: iso(server.checked_at),
      last_error,
      last_error_at: iso(server.last_error_at),
    },
    warnings: warnings.map((message) => ({ path: "", message })),
  };
}
