import { deletePolicy, getPolicy, listPolicies, putPolicy } from "../../../control/policies.ts";
import { Rejection } from "../../../state/rejection.ts";
import { formatNumber, plural, quote } from "../../../text/strings.ts";
import type { Screen } from "../../http/screen.tsx";
import { Empty, LinkButton, Section } from "../../ui/blocks.tsx";
import { ActionButton, Form, Input, Submit } from "../../ui/forms.tsx";
import { Page } from "../../ui/page.tsx";
import { Table } from "../../ui/table.tsx";
import { Time } from "../../ui/text.tsx";
import { FIRST_DRAFT, PolicyTabs, saved, saveTarget } from "./choice.tsx";

export const namedPolicies: Screen = {
  path: "/w/:workspace/policy/named",
  async show(req) {
    const { policies } = await req.run(listPolicies);
    return (
      <Page
        title="Named policies"
        lead="For the agents that it is assigned to, a named policy replaces the workspace's own."
        actions={<LinkButton href={req.link("/policy")}>The workspace's policy</LinkButton>}
      >
        <PolicyTabs />
        <Table
          label="Named policies"
          rows={policies}
          empty={
            <Empty title="No named policies">
              Every agent is under the workspace's policy. Add one to give some agents other rules.
            </Empty>
          }
          columns={[
            {
              head: "Name",
              class: "grow",
              cell: ({ name }) => <a href={req.link("/policy", { policy: name })}>{name}</a>,
            },
            { head: "Agents", class: "number", cell: ({ agents }) => formatNumber(agents.length) },
            { head: "Saved", class: "muted wide-only", cell: ({ time }) => <Time value={time} as="distance" /> },
            req.may(deletePolicy) && {
              head: <span class="unseen">Actions</span>,
              cell: ({ name, revision, agents }) => (
                <ActionButton
                  action="delete"
                  look="danger"
                  hidden={{ name, revision }}
                  confirm={`Delete ${name}? Every call of its ${plural(agents.length, "agent")} is then refused.`}
                >
                  Delete
                </ActionButton>
              ),
            },
          ]}
        />
        {req.may(putPolicy) && (
          <Section card title="New policy" lead="It starts as a copy of the workspace's policy.">
            <Form name="named">
              <Input name="policy" label="Name" placeholder="read-only" required />
              <Submit action="create">Create policy</Submit>
            </Form>
          </Section>
        )}
      </Page>
    );
  },
  actions: {
    async create(req, form) {
      const policy = form.text("policy").trim();
      if (await req.find(getPolicy, { policy }))
        throw new Rejection("conflict", `There is already a policy named ${quote(policy)}.`);
      const original = await req.find(getPolicy);
      const text = original?.valid ? original.text : FIRST_DRAFT;
      const created = await req.run(putPolicy, { policy, text, if_match: [0] });
      return saved(created, req.link("/policy", { policy }));
    },
    async delete(req, form) {
      await req.run(deletePolicy, { ...saveTarget(req, form), policy: form.text("name") });
      return { notice: "The policy is deleted.", to: req.link("/policy/named") };
    },
  },
};
