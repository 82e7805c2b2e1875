import type { JSX } from "hono/jsx/jsx-runtime";
import { deleteGroup, type GroupJson, listGroups, putGroup, readSso, updateSso } from "../../control/groups.ts";
import type { InputOf } from "../../control/operation.ts";
import { ROLES } from "../../state/workspace/accounts.ts";
import type { SsoSettings } from "../../state/workspace/member-access.ts";
import { quote } from "../../text/strings.ts";
import type { PageRequest } from "../http/page-request.ts";
import type { ActionResult, Screen } from "../http/screen.tsx";
import { Badge } from "../ui/badges.tsx";
import { Cautions, Empty, Facts, Section, SectionTabs } from "../ui/blocks.tsx";
import { ActionButton, choicesOf, Form, Input, Select, Submit } from "../ui/forms.tsx";
import { Page } from "../ui/page.tsx";
import { useRequest } from "../ui/page-context.ts";
import { Table } from "../ui/table.tsx";
import { Name, Text, TextLink, wordsOf } from "../ui/text.tsx";
import { appliedNotice } from "./applied.tsx";
import { MEMBER_SECTIONS, roleChoices } from "./members.tsx";
import { policyNames } from "./policy/choice.tsx";

const CREATED: Record<SsoSettings["create_members"], string> = {
  never: "Nobody: an admin adds each member",
  in_groups: "People in a group listed here",
  anyone: "Anyone who can sign in, as a user",
};

export const groups: Screen = {
  path: "/w/:workspace/members/groups",
  async show(req) {
    const [{ groups: rows }, sso, policies] = await Promise.all([
      req.run(listGroups),
      req.run(readSso),
      policyNames(req),
    ]);
    const edited = rows.find(({ name }) => name === req.query.get("edit"));
    const lead = "A member gets the highest role among their groups, and the policy of the first that has one.";
    return (
      <Page title="Members" lead={lead}>
        <SectionTabs label="Members" sections={MEMBER_SECTIONS} />
        {await appliedNotice(req, "group")}
        <GroupTable rows={rows} />
        {req.may(putGroup) && <GroupForm shown={edited} policies={policies} />}
        <Section card title="Single sign-on" lead="What a sign-in through Cloudflare Access does.">
          <Cautions messages={sso.warnings.map(({ message }) => message)} />
          {req.may(updateSso) ? <SsoForm {...sso} /> : <SsoFacts {...sso} />}
        </Section>
      </Page>
    );
  },
  actions: {
    "put-group": (req, form) =>
      save(req, {
        ...form.pick("group"),
        ...form.changed({ ...form.pick("role", "position"), policy: form.text("policy") || null }),
      }),
    async "delete-group"(req, form) {
      await req.run(deleteGroup, form.pick("group"));
      return { notice: "The group no longer gives a role or a policy.", to: req.link("/members/groups") };
    },
    async "update-sso"(req, form) {
      const [groups_claim, sign_in_hours] = ["groups_claim", "sign_in_hours"].map((name) => form.text(name) || null);
      await req.run(updateSso, form.changed({ ...form.pick("create_members"), groups_claim, sign_in_hours }));
      return { notice: "The settings of single sign-on are saved." };
    },
  },
};

async function save(req: PageRequest, input: InputOf<typeof putGroup>): Promise<ActionResult> {
  const { name, warnings } = await req.run(putGroup, input);
  const notice = [`The group ${quote(name)} is saved.`, ...warnings.map(({ message }) => message)].join(" ");
  return { notice, isCaution: warnings.length > 0, to: req.link("/members/groups") };
}

function GroupTable({ rows }: { rows: GroupJson[] }): JSX.Element {
  const req = useRequest();
  const mayEdit = req.may(putGroup);
  return (
    <Table
      label="Groups"
      rows={rows}
      empty={<Empty title="No group gives anything yet">List one, and its members get a role and a policy.</Empty>}
      columns={[
        { head: "Position", class: "number wide-only", cell: ({ position }) => position },
        {
          head: "Group",
          class: "grow",
          cell: ({ name }) =>
            mayEdit ? <TextLink href={`${req.here({ edit: name })}#group`} value={name} /> : <Text value={name} />,
        },
        { head: "Role", cell: ({ role }) => <Badge>{wordsOf(role)}</Badge> },
        {
          head: "Policy",
          class: "capped",
          cell: ({ policy }) => policy && <a href={req.link("/policy", { policy })}>{policy}</a>,
        },
      ]}
    />
  );
}

function GroupForm({ shown, policies }: { shown?: GroupJson; policies: string[] }): JSX.Element {
  const remove = shown && (
    <ActionButton
      action="delete-group"
      look="danger"
      hidden={{ group: shown.name }}
      confirm="Remove this group from the list? Members who have no other role lose access."
    >
      Remove
    </ActionButton>
  );
  return (
    <Section card id="group" title={shown ? <Text value={shown.name} /> : "List a group"} actions={remove}>
      <Form
        name="group"
        hidden={{ group: shown?.name }}
        shown={shown && { role: shown.role, policy: shown.policy, position: shown.position }}
      >
        <div class="fields">
          {!shown && <Input name="group" label="Name" hint="As the identity provider spells it." required />}
          <Select name="role" label="Role" value={shown?.role} choices={roleChoices(ROLES)} />
          <Select name="policy" label="Policy" value={shown?.policy} choices={[["", "None"], ...choicesOf(policies)]} />
          <Input name="position" label="Position" type="number" min={1} value={shown?.position} placeholder="Last" />
        </div>
        <Submit action="put-group">Save group</Submit>
      </Form>
    </Section>
  );
}

function SsoForm({ groups_claim, create_members, sign_in_hours }: SsoSettings): JSX.Element {
  return (
    <Form name="sso" shown={{ groups_claim, create_members, sign_in_hours }}>
      <div class="fields">
        <Input
          name="groups_claim"
          label="Claim that holds the groups"
          value={groups_claim}
          placeholder="custom.groups"
          hint="Without one, admins set each member's groups."
        />
        <Select
          name="create_members"
          label="Who becomes a member by signing in"
          value={create_members}
          choices={Object.entries(CREATED)}
        />
        <Input
          name="sign_in_hours"
          label="Hours that a sign-in lasts"
          type="number"
          min={1}
          value={sign_in_hours}
          hint="After that, a member's clients and token stop until they sign in again."
        />
      </div>
      <Submit action="update-sso">Save</Submit>
    </Form>
  );
}

function SsoFacts({ groups_claim, create_members, sign_in_hours }: SsoSettings): JSX.Element {
  return (
    <Facts
      of={{
        "Groups' claim": groups_claim === null ? "None" : <Name value={groups_claim} />,
        "New members": CREATED[create_members],
        "Hours that a sign-in lasts": sign_in_hours ?? "No limit",
      }}
    />
  );
}
