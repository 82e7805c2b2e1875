import type { JSX } from "hono/jsx/jsx-runtime";
import { createTunnelToken, revokeTunnelToken, type TunnelJson } from "../../../control/tunnels.ts";
import type { PageRequest } from "../../http/page-request.ts";
import type { FormAction } from "../../http/screen.tsx";
import { Badge } from "../../ui/badges.tsx";
import { CodeBlock, Facts, LinkButton, Section } from "../../ui/blocks.tsx";
import { ActionButton, Form, Input, Submit } from "../../ui/forms.tsx";
import { Page } from "../../ui/page.tsx";
import { useRequest } from "../../ui/page-context.ts";
import { Secret } from "../../ui/secret.tsx";
import { Time } from "../../ui/text.tsx";
import { readNewName } from "./server-form.tsx";

export const addTunnel: FormAction = async (req, form) => newToken(req, await readNewName(req, form));

export const tunnelActions: Record<string, FormAction> = {
  "tunnel-token": (req) => newToken(req, req.param("server")),
  async "tunnel-revoke"(req) {
    await req.run(revokeTunnelToken, { server: req.param("server") });
    return { notice: "The token is revoked." };
  },
};

export function NewTunnel(): JSX.Element {
  return (
    <Section
      card
      title="Connect a command or a private server"
      lead="A tunnel runs beside the server and connects outwards, so its host opens no port."
    >
      <Form name="tunnel">
        <Input
          name="server"
          label="Tunnel's name"
          placeholder="files"
          hint="Lower-case letters, digits, _ and -."
          required
        />
        <Submit action="tunnel">Add tunnel</Submit>
      </Form>
    </Section>
  );
}

export function Tunnel({ server, connected, connected_at, token_created_at }: TunnelJson): JSX.Element {
  const req = useRequest();
  const warning = "A tunnel that uses the present token is disconnected. Continue?";
  const actions = req.may(createTunnelToken) && [
    <ActionButton action="tunnel-token" confirm={token_created_at ? warning : undefined}>
      New token
    </ActionButton>,
    token_created_at && (
      <ActionButton action="tunnel-revoke" look="danger" confirm={warning}>
        Revoke token
      </ActionButton>
    ),
  ];
  return (
    <Section
      card
      title="Tunnel"
      lead="The command or the private URL is known only on the server's host."
      actions={actions}
    >
      <Facts
        of={{
          Status: <Badge tone={connected ? "good" : "danger"}>{connected ? "Connected" : "Not connected"}</Badge>,
          Since: connected_at && <Time value={connected_at} as="distance" />,
          Token: token_created_at ? ["Made ", <Time value={token_created_at} as="distance" />] : "None yet",
        }}
      />
      <Command server={server} token="TOKEN" />
    </Section>
  );
}

function Command({ server, token }: { server: string; token: string }): JSX.Element {
  const lines = [
    `export WICKET_URL=${useRequest().url.origin} WICKET_TOKEN=${token}`,
    `wicket tunnel ${server} -- COMMAND`,
  ];
  return (
    <>
      <p>
        Run this on the server's host. For a private server, put its URL in place of <code>-- COMMAND</code>.
      </p>
      <CodeBlock text={lines.join("\n")} copy />
    </>
  );
}

async function newToken(req: PageRequest, server: string): Promise<JSX.Element> {
  const { token } = await req.run(createTunnelToken, { server });
  const address = req.link(`/servers/${server}`);
  return (
    <Page title={`Token for ${server}`} lead="It opens this tunnel and nothing else." address={address}>
      <Secret what="token" value={token} />
      <Command server={server} token={token} />
      <div class="row">
        <LinkButton href={address}>Done</LinkButton>
      </div>
    </Page>
  );
}
