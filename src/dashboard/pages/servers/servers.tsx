import type { JSX } from "hono/jsx/jsx-runtime";
import { listAgents } from "../../../control/agents.ts";
import {
  deleteServer,
  listServers,
  putServer,
  readServer,
  refreshServer,
  type ServerJson,
  updateServer,
} from "../../../control/servers.ts";
import { listChanges } from "../../../control/tools.ts";
import { listTunnels } from "../../../control/tunnels.ts";
import { formatNumber, plural } from "../../../text/strings.ts";
import { isTunnelUrl } from "../../../upstream/tunnel/protocol.ts";
import type { Screen } from "../../http/screen.tsx";
import { Badge } from "../../ui/badges.tsx";
import { Cautions, Empty, Facts, Section } from "../../ui/blocks.tsx";
import { ActionButton } from "../../ui/forms.tsx";
import { Page } from "../../ui/page.tsx";
import { useRequest } from "../../ui/page-context.ts";
import { Table } from "../../ui/table.tsx";
import { Caption, LastError, Name, Text, Time, wordsOf } from "../../ui/text.tsx";
import { appliedNotice } from "../applied.tsx";
import { accept, Changes, decline, removalNote } from "./changes.tsx";
import { Credentials, credentialActions } from "./credentials.tsx";
import { addServer, askBeforeDropping, ConnectForm, EditServerForm, readServerForm } from "./server-form.tsx";
import { addTunnel, NewTunnel, Tunnel, tunnelActions } from "./tunnel.tsx";

export const servers: Screen = {
  path: "/w/:workspace/servers",
  actions: { connect: addServer, tunnel: addTunnel },
  async show(req) {
    const { servers: rows } = await req.run(listServers);
    return (
      <Page
        title="Servers"
        lead="The MCP servers behind this workspace. Their tools are pinned, and every change is shown here."
      >
        {rows.length > 0 ? (
          <ServerTable servers={rows} />
        ) : (
          <Empty title="No servers yet">An admin connects one by its URL. The server needs no change.</Empty>
        )}
        {req.may(putServer) && (
          <Section card title="Connect a server">
            <ConnectForm />
          </Section>
        )}
        {req.may(putServer) && <NewTunnel />}
      </Page>
    );
  },
};

export const server: Screen = {
  path: "/w/:workspace/servers/:server",
  async show(req) {
    const subject = { server: req.param("server") };
    const [shown, { agents }] = await Promise.all([req.run(readServer, subject), req.run(listAgents)]);
    const changes = await req.run(listChanges, subject);
    const { tunnels = [] } = isTunnelUrl(shown.url) ? await req.run(listTunnels) : {};
    const tunnel = tunnels.find((each) => each.server === shown.name);
    const actions = [
      req.may(refreshServer) && <ActionButton action="refresh">Check now</ActionButton>,
      req.may(deleteServer) && (
        <ActionButton action="delete" look="danger" confirm="Remove this server, with its credentials and pins?">
          Remove
        </ActionButton>
      ),
    ];
    return (
      <Page
        title={shown.name}
        heading={[shown.name, " ", <Health {...shown} />]}
        parent={["Servers", req.link("/servers")]}
        actions={actions}
      >
        <Cautions messages={shown.warnings.map(({ message }) => message)} />
        {await appliedNotice(req, "server", shown.name)}
        <Changes {...changes} />
        {tunnel && <Tunnel {...tunnel} />}
        {(!tunnel || shown.credential_mode === "personal") && <Credentials server={shown} agents={agents} />}
        <div class="columns">
          <Section card title="Details">
            <Details {...shown} />
          </Section>
          {req.may(putServer) && (
            <Section card title="Settings">
              <EditServerForm server={shown} />
            </Section>
          )}
        </div>
      </Page>
    );
  },
  actions: {
    accept,
    decline,
    ...credentialActions,
    ...tunnelActions,
    async update(req, form) {
      // A field that was emptied returns to its default.
      const changes = form.changed({
        prefix: "",
        timeout: null,
        token_header: "authorization",
        ...readServerForm(form),
      });
      await req.run(updateServer, { server: req.param("server"), ...changes }).catch(askBeforeDropping);
      return { notice: "The server is changed." };
    },
    async refresh(req) {
      const subject = { server: req.param("server") };
      const { tool_count, unreviewed, listed_at } = await req.run(refreshServer, subject);
      const gone = removalNote(await req.run(listChanges, subject), listed_at);
      return {
        notice: `It lists ${plural(tool_count, "tool")}, with ${plural(unreviewed, "change")} to review.${gone}`,
      };
    },
    async delete(req) {
      await req.run(deleteServer, { server: req.param("server") });
      return { notice: "The server is removed.", to: req.link("/servers") };
    },
  },
};

export function ServerTable({ servers: rows, isBrief }: { servers: ServerJson[]; isBrief?: boolean }): JSX.Element {
  const req = useRequest();
  return (
    <Table
      label="Servers"
      rows={rows}
      columns={[
        {
          head: "Server",
          class: "grow",
          cell: ({ name, url }) => [<a href={req.link(`/servers/${name}`)}>{name}</a>, <Caption value={url} oneLine />],
        },
        {
          head: "Health",
          class: "tight",
          cell: (row) => [
            <Health {...row} />,
            " ",
            row.unreviewed > 0 && <Badge tone="warning">{formatNumber(row.unreviewed)} to review</Badge>,
          ],
        },
        { head: "Tools", class: "number wide-only", cell: ({ tool_count }) => formatNumber(tool_count) },
        !isBrief && {
          head: "Checked",
          class: "wide-only muted",
          cell: ({ health }) => <Time value={health.checked_at} as="distance" />,
        },
      ]}
    />
  );
}

function Health({ health, oauth }: ServerJson): JSX.Element {
  if (oauth === "connect_needed" || oauth === "reconnect_needed") return <Badge tone="danger">{wordsOf(oauth)}</Badge>;
  return health.status === "ok" ? <Badge tone="good">Healthy</Badge> : <Badge tone="danger">Failing</Badge>;
}

function Details({
  name,
  url,
  info,
  protocol,
  header_names,
  masked,
  tool_count,
  listed_at,
  health,
}: ServerJson): JSX.Element {
  const req = useRequest();
  const transport = protocol.transport === "http_sse" ? "HTTP with SSE" : "streamable HTTP";
  return (
    <Facts
      of={{
        URL: <Name value={url} />,
        "Calls itself": listed_at && <Text value={`${info.name} ${info.version}`} />,
        Protocol: listed_at && <Text value={`${protocol.version}, ${transport}`} />,
        Headers: header_names.join(", ") || "None",
        "Masked in results": masked && <Text value={masked.join(", ") || "Nothing"} />,
        Tools: <a href={req.link("/tools", { server: name })}>{plural(tool_count, "tool")}</a>,
        Calls: <a href={req.link("/activity", { server: name })}>Its activity</a>,
        Listed: listed_at && <Time value={listed_at} as="distance" />,
        "Last error": health.last_error_at && <LastError message={health.last_error} at={health.last_error_at} />,
      }}
    />
  );
}
