// From a server's page to that server behind a workspace, under the guarded profile.
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Connecting } from "../../control/catalog-connecting.ts";
import { serverRecord } from "../../control/catalog-reading.ts";
import { listServers, putServer } from "../../control/servers.ts";
import { listWorkspaces } from "../../control/workspaces.ts";
import { type Block, fenced, plain } from "../../text/markdown.ts";
import { redirect } from "../http/headers.ts";
import { type PageRequest, withQuery } from "../http/page-request.ts";
import type { Screen } from "../http/screen.tsx";
import { addServer, ConnectForm } from "../pages/servers/server-form.tsx";
import { Cautions, CodeBlock, Empty, LinkButton, Notice, Section } from "../ui/blocks.tsx";
import { Page } from "../ui/page.tsx";
import { Text } from "../ui/text.tsx";
import { ABOUT_GUARDED, labelOf, warningsOf } from "./wording.ts";

export function connectPath(slug: string, workspace?: string): string {
  return workspace ? `/w/${workspace}/servers/from-catalog/${encodeURIComponent(slug)}` : `/catalog/connect/${slug}`;
}

export const chooseWorkspaceToConnect: Screen = {
  path: "/catalog/connect/:server",
  async show(req) {
    const [{ workspaces }, server] = await Promise.all([
      req.run(listWorkspaces),
      serverRecord(req.env, req.param("server")),
    ]);
    const [only, other] = workspaces;
    if (only && !other) return redirect(connectPath(server.slug, only.id));
    const create = <a href={withQuery("/workspaces", { connect: server.slug })}>Create one</a>;
    return (
      <Page title="Choose a workspace" lead={<Text value={`Where to connect ${labelOf(server)}.`} />} slim>
        {only ? (
          <div class="stack">
            {workspaces.map(({ id }) => (
              <LinkButton href={connectPath(server.slug, id)}>{id}</LinkButton>
            ))}
          </div>
        ) : (
          <Empty title="No workspaces yet" action={create}>
            A server is connected to a workspace.
          </Empty>
        )}
      </Page>
    );
  },
};

export const connectFromCatalog: Screen = {
  path: "/w/:workspace/servers/from-catalog/:server",
  async show(req) {
    const { servers } = await req.run(listServers);
    const server = await serverRecord(req.env, req.param("server"));
    const { name, url, headers, tunnel } = server.connect;
    const added = servers.find((each) => each.name === name);
    const isLocal = !url && (tunnel !== null || server.source.kind === "command");
    return (
      <Page title={`Connect ${labelOf(server)}`} parent={[labelOf(server), server.path]}>
        <Cautions messages={warningsOf(server)} />
        {added && (
          <Notice tone="info">
            This workspace has a server named <a href={req.link(`/servers/${added.name}`)}>{added.name}</a>.
          </Notice>
        )}
        {!isLocal && (
          <Section
            card
            title="Connect it by its URL"
            lead={
              url
                ? "Next you see the guarded rules for its tools, and save them."
                : "The catalogue does not have its whole URL."
            }
          >
            {headers.length > 0 && <p>It needs these headers: {headers.join(", ")}.</p>}
            {req.may(putServer) ? (
              <ConnectForm name={name} url={url} />
            ) : (
              <p class="muted">This needs the role admin.</p>
            )}
          </Section>
        )}
        {(tunnel || isLocal) && (
          <Section
            card
            title="Run it behind a tunnel"
            lead="On the machine that is to run it, with an admin's token in WICKET_TOKEN."
          >
            <TunnelCommand {...server.connect} flags={`--url ${req.url.origin} -w ${req.workspace}`} />
            <p>Once the tunnel has connected, give its tools the guarded rules. {ABOUT_GUARDED}</p>
            <div class="row">
              <LinkButton href={guardedPath(req, name)} primary>
                See the guarded rules
              </LinkButton>
            </div>
          </Section>
        )}
      </Page>
    );
  },
  actions: {
    async connect(req, form) {
      const added = await addServer(req, form);
      // A server that waits for a sign-in has no tools yet to make rules for.
      if (added.to) return { ...added, notice: `${added.notice} Then apply the recommended rules on the Policy page.` };
      const notice = `${added.notice} The policy is unchanged until you save these rules.`;
      return { notice, to: guardedPath(req, form.text("server").trim()) };
    },
  },
};

function guardedPath(req: PageRequest, server: string): string {
  return req.link("/policy/recommended", { server, profile: "guarded" });
}

/** The part of a server's public page that says how to use it. */
export function ConnectSection({ slug, connect }: { slug: string; connect: Connecting }): JSX.Element {
  const { add_command, tunnel, guard_command } = connect;
  return (
    <Section
      id="connect"
      title="Connect it"
      lead={`Put it behind a workspace, under the guarded profile. ${ABOUT_GUARDED}`}
      actions={<LinkButton href={connectPath(slug)}>Connect in the dashboard</LinkButton>}
    >
      {add_command && <CodeBlock text={`${add_command}\n${guard_command}`} copy />}
      {tunnel && [
        <TunnelCommand {...connect} />,
        <p>While the tunnel runs, in another terminal:</p>,
        <CodeBlock text={guard_command} copy />,
      ]}
    </Section>
  );
}

export function connectMarkdown({ add_command, tunnel, guard_command }: Connecting): Block[] {
  return [
    add_command !== null && fenced("sh", add_command),
    tunnel !== null && `**${plain(tunnel.warning)}**\n\n${fenced("sh", tunnel.command)}`,
    plain(settingsNote(tunnel)),
    (add_command ?? tunnel) !== null &&
      `Then apply the guarded profile. ${ABOUT_GUARDED}\n\n${fenced("sh", guard_command)}`,
  ];
}

function TunnelCommand({ name, tunnel, flags }: Connecting & { flags?: string }): JSX.Element {
  const command = tunnel?.command ?? `wicket tunnel ${name} -- COMMAND`;
  return (
    <>
      {tunnel ? (
        <Cautions messages={[tunnel.warning]} />
      ) : (
        <p>Put the command that starts the server in place of COMMAND.</p>
      )}
      <CodeBlock text={flags ? command.replace(" -- ", () => ` ${flags} -- `) : command} copy />
      {settingsNote(tunnel) && <p>{settingsNote(tunnel)}</p>}
    </>
  );
}

function settingsNote(tunnel: Connecting["tunnel"]): string {
  const { command = "", environment = [] } = tunnel ?? {};
  const notes = [
    environment.length > 0 && `It needs these variables in its environment: ${environment.join(", ")}.`,
    / VALUE(?: |$)/.test(command) && "Put your own setting in place of each VALUE.",
  ];
  return notes.filter(Boolean).join(" ");
}
