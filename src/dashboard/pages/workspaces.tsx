import { createWorkspace, listWorkspaces } from "../../control/workspaces.ts";
import { connectPath } from "../catalog/connect.tsx";
import { redirect } from "../http/headers.ts";
import { withQuery } from "../http/page-request.ts";
import type { Screen } from "../http/screen.tsx";
import { LinkButton, Section } from "../ui/blocks.tsx";
import { Form, Input, Submit } from "../ui/forms.tsx";
import { Page } from "../ui/page.tsx";
import { Table } from "../ui/table.tsx";
import { RULE_PARAMETERS } from "./policy/recommended.tsx";

export const home: Screen = {
  path: "/",
  async show(req) {
    const [only, other] = (await req.run(listWorkspaces)).workspaces;
    return redirect(only && !other ? `/w/${only.id}` : "/workspaces");
  },
};

export const workspaces: Screen = {
  path: "/workspaces",
  async show(req) {
    const { workspaces: all } = await req.run(listWorkspaces);
    const lead = "A workspace is one URL for agents, with its own servers, policy and log.";
    const form = (
      <Form name="workspace">
        <Input
          name="id"
          label="Name"
          placeholder="production"
          hint="Lower-case letters, digits, _ and -. It becomes part of the URL."
          required
        />
        <Submit action="create">Create workspace</Submit>
      </Form>
    );
    if (all.length === 0)
      return (
        <Page title="Create your first workspace" lead={lead} slim>
          {form}
        </Page>
      );
    const isOwner = req.may(createWorkspace);
    return (
      <Page title="Workspaces" lead={lead} actions={isOwner && <LinkButton href="/audit">Audit trail</LinkButton>}>
        <div class="columns">
          <Table
            label="Workspaces"
            rows={all}
            columns={[
              { head: "Name", cell: ({ id }) => <a href={`/w/${id}`}>{id}</a> },
              { head: "URL for agents", class: "wide-only", cell: ({ url }) => <code>{url}</code> },
            ]}
          />
          {isOwner && (
            <Section card title="New workspace">
              {form}
            </Section>
          )}
        </div>
      </Page>
    );
  },
  actions: {
    async create(req, form) {
      const { id } = await req.run(createWorkspace, form.pick("id"));
      const notice = `The workspace ${id} is ready.`;
      // Someone who came from the catalogue goes on to the server or the rule that they chose.
      if (req.query.has("connect")) return { notice, to: connectPath(req.query.text("connect"), id) };
      const rule = req.query.pick(...RULE_PARAMETERS);
      return {
        notice,
        to: Object.keys(rule).length > 0 ? withQuery(`/w/${id}/policy/recommended`, rule) : `/w/${id}`,
      };
    },
  },
};
