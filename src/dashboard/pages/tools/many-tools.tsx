import type { JSX } from "hono/jsx/jsx-runtime";
import type { ReplyOf } from "../../../control/operation.ts";
import type { listPermissions } from "../../../control/permissions.ts";
import { setToolSearch } from "../../../control/policy-edits.ts";
import { mcpUrl } from "../../../control/workspaces.ts";
import { describeSaving } from "../../../mcp/tool-search.ts";
import { CodeBlock, Section } from "../../ui/blocks.tsx";
import { Button, Form } from "../../ui/forms.tsx";
import { useRequest } from "../../ui/page-context.ts";

/** The two ways to show a model fewer definitions. */
export function ManyTools({ tool_search, revision, servers }: ReplyOf<typeof listPermissions>): JSX.Element {
  const req = useRequest();
  const { enabled, by_baseline, tools, tokens } = tool_search;
  const chosen = servers.find((name) => name === req.query.text("server")) ?? servers[0];
  const state =
    enabled || by_baseline
      ? `Tool search is on${enabled ? "" : ", by the baseline"}: agents see find_tools and call_tool, and every rule still applies.`
      : "Tool search is off: agents are sent the definition of every tool that they may see.";
  return (
    <Section card title="What the model is shown" lead={state}>
      <p>{describeSaving(tools, tokens)}</p>
      {req.may(setToolSearch) && (
        <Form name="tool-search" hidden={{ revision, enabled: String(!enabled) }}>
          <div>
            <Button action="tool-search">Turn tool search {enabled ? "off" : "on"}</Button>
          </div>
        </Form>
      )}
      {servers.length > 1 && (
        <>
          <p>To show a client only some servers, name them in its URL, separated by commas:</p>
          <CodeBlock text={`${mcpUrl(req.url.origin, req.workspace ?? "")}?servers=${chosen}`} copy />
        </>
      )}
    </Section>
  );
}
