import {
  diffRevisions,
  listRevisions,
  type RevisionJson,
  readRevision,
  rollBack,
} from "../../../control/policy-history.ts";
import { explainCall } from "../../../control/policy-trials.ts";
import { readWorkspace } from "../../../control/workspaces.ts";
import { BASELINE } from "../../../policy/baseline.ts";
import { readSource } from "../../../policy/read/source.ts";
import { locate } from "../../../policy/simulate/trial.ts";
import { unlessNotFound } from "../../../state/rejection.ts";
import { plural } from "../../../text/strings.ts";
import { redirect } from "../../http/headers.ts";
import type { PageRequest } from "../../http/page-request.ts";
import type { Screen } from "../../http/screen.tsx";
import { Badge } from "../../ui/badges.tsx";
import { Disclosure, Empty, LinkButton, Notice } from "../../ui/blocks.tsx";
import { Diff, NumberedLines } from "../../ui/diff.tsx";
import { ActionButton } from "../../ui/forms.tsx";
import { Page } from "../../ui/page.tsx";
import { RuleWords } from "../../ui/rule.tsx";
import { OlderLink, Table } from "../../ui/table.tsx";
import { Text, Time } from "../../ui/text.tsx";
import { chosenPolicy, PolicyTabs, policyLink, policyTitle, saved, saveTarget } from "./choice.tsx";

export const policyHistory: Screen = {
  path: "/w/:workspace/policy/history",
  async show(req) {
    // The log keeps no revision of the baseline, so a link to one of its rules gives the call's time.
    if (req.query.has("at")) {
      const [then] = (await req.run(listRevisions, { ...req.query.pick("policy", "at"), limit: 1 })).revisions;
      if (then) return redirect(policyLink(req, `/policy/history/${then.revision}`, req.query.pick("rule", "tool")));
    }
    const { revisions, cursor } = await req.run(listRevisions, { ...req.query.pick("policy", "cursor"), limit: 50 });
    const newest = req.query.has("cursor") ? undefined : revisions[0];
    const { policy_revisions: kept } = await req.run(readWorkspace);
    const lead = kept === null ? "Every save is kept" : `The history keeps the newest ${plural(kept, "revision")}`;
    return (
      <Page title={policyTitle(req)} lead={`${lead}, and any can be restored.`}>
        <PolicyTabs />
        <Table
          label="Revisions"
          stacks
          rows={revisions}
          empty={<Empty title="No revisions yet">The first save of the policy appears here.</Empty>}
          columns={[
            {
              head: "Revision",
              class: "tight",
              cell: (row) => [
                <a href={policyLink(req, `/policy/history/${row.revision}`)}>Revision {row.revision}</a>,
                " ",
                row.deleted ? (
                  <Badge tone="danger">Deleted</Badge>
                ) : (
                  row === newest && <Badge tone="good">In force</Badge>
                ),
              ],
            },
            { head: "Author", class: "grow", cell: (row) => <Text value={authorOf(row)} /> },
            { head: "Saved", class: "muted", cell: ({ time }) => <Time value={time} /> },
          ]}
        />
        <OlderLink cursor={cursor} />
      </Page>
    );
  },
};

export const policyRevision: Screen = {
  path: "/w/:workspace/policy/history/:revision",
  async show(req) {
    const subject = chosenPolicy(req);
    const [shown, { revisions }] = await Promise.all([
      req.run(readRevision, { ...subject, revision: req.param("revision") }),
      req.run(listRevisions, { ...subject, limit: 1 }),
    ]);
    const { revision, text, time } = shown;
    const [head = shown] = revisions;
    const diffFrom = async (from: number): Promise<string> =>
      (await req.run(diffRevisions, { ...subject, from, to: revision })).diff;
    const restoring = text !== null && head.revision !== revision ? await diffFrom(head.revision) : undefined;
    const changed = revision > 1 ? await diffFrom(revision - 1).catch(unlessNotFound) : undefined;
    const [rule, line] = [req.query.get("rule"), await markedLine(req, text ?? "")];
    return (
      <Page
        title={`Revision ${revision}`}
        lead={[
          <Text value={authorOf(shown)} />,
          ", ",
          <Time value={time} />,
          head.revision === revision ? ". It is the newest." : `. The newest is ${head.revision}.`,
        ]}
        parent={[`${policyTitle(req)}: history`, policyLink(req, "/policy/history")]}
        actions={<LinkButton href={policyLink(req, "/policy")}>Open the policy in force</LinkButton>}
      >
        {rule && (
          <Notice tone="info">
            <RuleWords rule={rule} />
            {line !== null && [", on ", <a href="#rule">line {line}</a>]}.
          </Notice>
        )}
        {restoring !== undefined && req.may(rollBack) && (
          <Disclosure summary="Roll back to this revision" open={!rule}>
            <p class="muted">This is what would change in the policy that is in force.</p>
            <Diff diff={restoring} />
            <ActionButton action="rollback" look="primary" hidden={{ revision: head.deleted ? 0 : head.revision }}>
              Roll back
            </ActionButton>
          </Disclosure>
        )}
        {revision > 1 && (
          <Disclosure summary="What this revision changed" open={!rule && restoring === undefined}>
            {changed === undefined ? (
              <p class="muted">The revision before it is no longer kept.</p>
            ) : (
              <Diff diff={changed} />
            )}
          </Disclosure>
        )}
        {text === null ? <p>This revision deleted the policy.</p> : <NumberedLines text={text} marked={line} />}
      </Page>
    );
  },
  actions: {
    async rollback(req, form) {
      const restored = await req.run(rollBack, { ...saveTarget(req, form), revision: req.param("revision") });
      return saved(restored, policyLink(req, "/policy/history"));
    },
  },
};

function authorOf({ author }: RevisionJson): string {
  return author ?? "Written straight to KV";
}

/** The log names a hidden tool's rule only as `(hidden)`, so that one is looked up by the tool, in this text alone. */
async function markedLine(req: PageRequest, text: string): Promise<number | null> {
  const { rule, tool } = req.query.pick("rule", "tool");
  if (rule === undefined) return null;
  if (tool === undefined) return locate(await readSource(text), rule).line;
  return (await req.run(explainCall, { policy: BASELINE, draft: text, tool }).catch(() => undefined))?.line ?? null;
}
