import type { JSX } from "hono/jsx/jsx-runtime";
import type { InputOf } from "../../../control/operation.ts";
import { listServers, putServer, type ServerJson } from "../../../control/servers.ts";
import { FEATURES } from "../../../mcp/capabilities.ts";
import { Rejection } from "../../../state/rejection.ts";
import { dropWarningIn } from "../../../state/workspace/credentials.ts";
import { plural, quote } from "../../../text/strings.ts";
import type { FormValues } from "../../http/form.ts";
import type { PageRequest } from "../../http/page-request.ts";
import { Disclosure } from "../../ui/blocks.tsx";
import { HeadersField, readHeaders } from "../../ui/fields.tsx";
import { Checkboxes, type Choice, choicesOf, Form, Input, Select, Submit, useWasRefused } from "../../ui/forms.tsx";
import { usePage } from "../../ui/page-context.ts";

const MODES: Choice[] = [
  ["shared", "The shared credential"],
  ["personal", "Personal credentials only"],
];

/** Refuses a name that is taken, since saving would replace that server, and a new token would cut its tunnel off. */
export async function readNewName(req: PageRequest, form: FormValues): Promise<string> {
  const server = form.text("server").trim();
  if ((await req.run(listServers)).servers.some(({ name }) => name === server))
    throw new Rejection("conflict", `There is already a server named ${quote(server)}.`, [{ path: "/server" }]);
  return server;
}

export async function addServer(req: PageRequest, form: FormValues): Promise<{ notice: string; to?: string }> {
  const server = await readNewName(req, form);
  const { tool_count, oauth, masked, listed_at, credential_mode } = await req.run(putServer, {
    server,
    ...readServerForm(form),
  });
  const masking = masked?.length ? ` Masked in what it sends: the values of ${masked.join(", ")}.` : "";
  if (oauth === "connect_needed")
    return { notice: `Added ${server}. Choose Connect to sign in.${masking}`, to: req.link(`/servers/${server}`) };
  if (listed_at === null && credential_mode === "personal")
    return {
      notice: `Added ${server}. Its tools are listed once someone connects an account.${masking}`,
      to: req.link(`/connect/${server}`),
    };
  return { notice: `Connected ${server}, with ${plural(tool_count, "tool")}.${masking}` };
}

export function ConnectForm({ name, url }: { name?: string; url?: string | null }): JSX.Element {
  return (
    <Form name="server">
      <div class="fields">
        <Input
          name="server"
          label="Server's name"
          value={name}
          placeholder="github"
          hint="Lower-case letters, digits, _ and -."
          required
        />
        <Input
          name="url"
          label="URL"
          value={url}
          type="url"
          placeholder="https://example.com/mcp"
          hint="Its MCP endpoint."
          required
        />
      </div>
      <HeadersField hint="The server's credentials, if it needs any. They are stored encrypted, and no agent sees them." />
      <Disclosure summary="More options" open={useWasRefused("server")}>
        <ServerOptions />
      </Disclosure>
      <Submit action="connect">Connect server</Submit>
    </Form>
  );
}

export function EditServerForm({ server }: { server: ServerJson }): JSX.Element {
  const { url, prefix, timeout, expose, credential_mode: credentials, token_header } = server;
  const warning = dropWarningIn(usePage().submission?.rejection?.details);
  return (
    <Form
      name="server"
      shown={{ url, plain: server.plain.join(", "), prefix, timeout, expose, credentials, token_header }}
    >
      <Input name="url" label="URL" value={url} required />
      {warning && (
        <Checkboxes
          name="drop_credentials"
          label="The agents' own credentials"
          choices={[["true", "Drop them, and move the server"]]}
          chosen={[]}
        />
      )}
      <HeadersField hint="Leave it empty to keep them. If the URL's origin changes, they and all other credentials are dropped." />
      {server.header_names.length > 0 && (
        <Checkboxes name="drop" label="Stored headers" choices={[["headers", "Remove them"]]} chosen={[]} />
      )}
      <ServerOptions server={server} />
      <Submit action="update">Save</Submit>
    </Form>
  );
}

/** Words the API's warning for the form, which then shows a box to tick. */
export function askBeforeDropping(error: unknown): never {
  const warning = error instanceof Rejection && dropWarningIn(error.details);
  if (!warning) throw error;
  const message = `${warning} Nothing was changed. To go ahead, tick the box under the URL and save again.`;
  throw new Rejection(error.code, message, error.details);
}

export function readServerForm(form: FormValues): Omit<InputOf<typeof putServer>, "server"> {
  const headers = readHeaders(form) ?? (form.has("drop") ? {} : undefined);
  const plain = form
    .text("plain")
    .split(/[\s,]+/)
    .filter(Boolean);
  return {
    ...form.pick("url", "prefix", "timeout", "credentials", "token_header", "drop_credentials"),
    headers,
    plain,
    expose: form.getAll("expose"),
  };
}

function ServerOptions({ server }: { server?: ServerJson }): JSX.Element {
  return (
    <>
      <div class="fields">
        <Input name="prefix" label="Prefix" value={server?.prefix} hint="Put before each of its tools' names." />
        <Input
          name="timeout"
          label="Timeout"
          value={server?.timeout}
          placeholder="300"
          inputmode="decimal"
          hint="In seconds, for one call."
        />
      </div>
      <div class="fields">
        <Select
          name="credentials"
          label="Agents act with"
          choices={MODES}
          value={server?.credential_mode}
          hint="With personal credentials, an agent that has none is refused."
        />
        <Input
          name="token_header"
          label="Header for pasted tokens"
          value={server?.token_header}
          placeholder="authorization"
          hint="Only for personal credentials."
        />
      </div>
      <Input
        name="plain"
        label="Never mask"
        value={server?.plain.join(", ")}
        hint="The headers and query parameters that are no secret, by name, with commas between."
      />
      <Checkboxes
        name="expose"
        label="Besides tools, let through"
        choices={choicesOf(FEATURES)}
        chosen={server?.expose ?? []}
      />
    </>
  );
}
