import type { JSX } from "hono/jsx/jsx-runtime";
import { listAgentNames } from "../../control/agents.ts";
import { type AuditEntry, readAudit, readGatewayAudit } from "../../control/audit.ts";
import { policyLabel } from "../../state/workspace/policies.ts";
import type { PageRequest } from "../http/page-request.ts";
import type { Screen } from "../http/screen.tsx";
import { Empty } from "../ui/blocks.tsx";
import { Page } from "../ui/page.tsx";
import { useRequest } from "../ui/page-context.ts";
import { OlderLink, Table } from "../ui/table.tsx";
import { Caption, Text, Time } from "../ui/text.tsx";
import { wordingOf } from "./audit-wording.ts";

export const audit = trail("/w/:workspace/audit", readAudit, "Who changed or decided what.");
export const gatewayAudit = trail("/audit", readGatewayAudit, "Who changed the gateway as a whole.");

function trail(path: string, operation: typeof readAudit, lead: string): Screen {
  return {
    path,
    async show(req) {
      const { entries, cursor, ...page } = await req.run(operation, { limit: 50, ...req.query.pick("cursor") });
      // A member's agent is created when their first client connects, so no audit entry has its name.
      const { agents = [] } = req.workspace ? await req.run(listAgentNames) : {};
      const names = new Map([...Object.entries(page.names), ...agents.map(({ id, name }) => [id, name] as const)]);
      return (
        <Page title="Audit trail" lead={lead}>
          <Table
            label="Audit trail"
            stacks
            rows={entries}
            empty={<Empty title="Nothing yet">Each change is listed here, with who made it.</Empty>}
            columns={[
              { head: "What happened", class: "grow", cell: (entry) => <Event entry={entry} names={names} /> },
              { head: "Time", class: "muted", cell: ({ time }) => <Time value={time} /> },
            ]}
          />
          <OlderLink cursor={cursor} />
        </Page>
      );
    },
  };
}

function Event({ entry, names }: { entry: AuditEntry; names: Map<string, string> }): JSX.Element {
  const { sentence, details } = wordingOf(entry, names);
  const [label, href] = linkOf(useRequest(), entry) ?? [];
  return (
    <>
      <Text value={sentence} />{" "}
      {href && (
        <a class="underlined" href={href}>
          {label}
        </a>
      )}
      {details.length > 0 && <Caption value={details.join(" · ")} />}
    </>
  );
}

function linkOf(req: PageRequest, { action, target, details }: AuditEntry): [label: string, href: string] | undefined {
  if (action === "approval.decide") return ["See the request", req.link(`/approvals/${target}`)];
  if (!action.startsWith("policy.") || action === "policy.delete" || !("revision" in details)) return undefined;
  const policy = target === policyLabel(null) ? null : target;
  return ["See the change", req.link(`/policy/history/${details.revision}`, { policy })];
}
