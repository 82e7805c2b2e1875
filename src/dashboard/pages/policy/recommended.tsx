import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Learned } from "../../../control/learning.ts";
import { listPermissions } from "../../../control/permissions.ts";
import { authorRole } from "../../../control/policy-context.ts";
import { applyRecommendation, previewRecommendation } from "../../../control/recommendations.ts";
import { listWorkspaces } from "../../../control/workspaces.ts";
import { BASELINE } from "../../../policy/baseline.ts";
import { Rejection } from "../../../state/rejection.ts";
import { formatNumber, plural } from "../../../text/strings.ts";
import { redirect } from "../../http/headers.ts";
import { type PageRequest, withQuery } from "../../http/page-request.ts";
import { reviewedField } from "../../http/review.tsx";
import type { Screen } from "../../http/screen.tsx";
import { Cautions, Disclosure, Empty, LinkButton } from "../../ui/blocks.tsx";
import { Diff } from "../../ui/diff.tsx";
import { EffectNotice } from "../../ui/effect.tsx";
import { ActionButton, type Choice, choicesOf, Hidden, Input, Select } from "../../ui/forms.tsx";
import { Page } from "../../ui/page.tsx";
import { useRequest } from "../../ui/page-context.ts";
import { Table } from "../../ui/table.tsx";
import { Name, Text, Time } from "../../ui/text.tsx";
import { policyLink, policyNames, policyTitle, saved, saveTarget } from "./choice.tsx";
import { ReplayResult, tryReplay } from "./replay.tsx";
import { Problems } from "./trials.tsx";

const PROFILES: Choice[] = [
  ["guarded", "Guarded: also stops a planted order"],
  ["basic", "Basic: a rule for each tool"],
  ["learned", "Learned: what was really used"],
];
const MAX_LEARNED_ROWS = 200;

/** What a link from the catalogue says of its rule. */
export const RULE_PARAMETERS = ["tool", "category", "suspect", "only", "catalog_server", "attack"] as const;

interface Subject {
  tool?: string;
  catalog_server?: string;
  attack?: string;
  only: boolean;
  profile?: string;
  trust?: string;
  agent?: string;
  since?: string;
}

/** Where the catalogue's “apply this rule” leads. */
export const chooseWorkspace: Screen = {
  path: "/apply",
  async show(req) {
    const { workspaces } = await req.run(listWorkspaces);
    const query = req.query.pick(...RULE_PARAMETERS);
    const choices = workspaces.map(({ id }) => ({ id, href: withQuery(`/w/${id}/policy/recommended`, query) }));
    if (choices.length === 1 && choices[0]) return redirect(choices[0].href);
    return (
      <Page title="Choose a workspace" lead="You see what the rule changes before it is saved." slim>
        <div class="stack">
          {choices.map(({ id, href }) => (
            <LinkButton href={href}>{id}</LinkButton>
          ))}
        </div>
        {choices.length === 0 && (
          <Empty title="No workspaces yet" action={<a href={withQuery("/workspaces", query)}>Create one</a>}>
            A rule belongs to a workspace's policy.
          </Empty>
        )}
      </Page>
    );
  },
};

export const recommendation: Screen = {
  path: "/w/:workspace/policy/recommended",
  async show(req) {
    const subject = subjectOf(req);
    const isOneRule = Boolean(subject.tool ?? subject.attack);
    if (!isOneRule && !subject.catalog_server && (await req.run(listPermissions, { limit: 1 })).total === 0)
      return redirect(policyLink(req, "/tools"));
    const form = isOneRule ? <PolicyChoice policies={await policyNames(req)} /> : <ProfileForm {...subject} />;
    const page = (content: Child): JSX.Element => (
      <Page
        title={isOneRule ? "Apply this rule" : "Recommended rules"}
        lead={leadOf(subject)}
        parent={[policyTitle(req), policyLink(req, "/policy")]}
      >
        {form}
        {content}
      </Page>
    );
    const proposal = await req.run(previewRecommendation, subject).catch((error: unknown) => {
      // The form stays, so that other calls can be chosen.
      const isOfChoice = error instanceof Rejection && ["conflict", "invalid_input"].includes(error.code);
      if (isOfChoice && subject.profile === "learned") return error;
      throw error;
    });
    if (proposal instanceof Rejection) return page(<Cautions messages={[proposal.message]} />);
    const { text, diff, notes, warnings, revision, hint, effect, learned, replay } = proposal;
    const report = diff === "" ? undefined : (replay ?? (await tryReplay(req, text)));
    return page(
      <>
        {learned && <LearnedFrom {...learned} />}
        <Cautions messages={hint ? [hint, ...notes] : notes} />
        {diff !== "" ? (
          [
            effect && <EffectNotice effect={effect} />,
            <Diff diff={diff} />,
            <Problems kind="warning" problems={warnings} />,
            <ReplayResult report={report} />,
            req.may(applyRecommendation) ? (
              <ActionButton
                action="apply"
                look="primary"
                hidden={{ revision, until: learned?.until, ...(await reviewedField(effect)) }}
              >
                Apply and save
              </ActionButton>
            ) : (
              <p class="muted">Saving needs the role {authorRole(req.query.text("policy"))}.</p>
            ),
          ]
        ) : (
          <Empty title="Nothing to add" action={<a href={policyLink(req, "/tools")}>See the tools</a>}>
            The policy already covers this.
          </Empty>
        )}
      </>,
    );
  },
  actions: {
    async apply(req, form) {
      // Calls that were made since the preview have not been seen, so nothing is learned from them.
      const until = form.text("until") || undefined;
      const applied = await req.run(applyRecommendation, { ...subjectOf(req), until, ...saveTarget(req, form) });
      return saved(applied, policyLink(req, "/tools"));
    },
  },
};

function LearnedFrom({ calls, since, until, has_comments, tools }: Learned): JSX.Element {
  const reasons = (
    <Table
      label="What was learned"
      stacks
      rows={tools.slice(0, MAX_LEARNED_ROWS)}
      columns={[
        { head: "Tool", class: "capped", cell: ({ name }) => <Name value={name} /> },
        { head: "Calls", class: "tight", cell: (tool) => plural(tool.calls, "call") },
        {
          head: "Rules",
          class: "grow",
          cell: (tool) =>
            tool.reasons.map((reason) => (
              <div>
                <Text value={reason} />
              </div>
            )),
        },
      ]}
    />
  );
  const which = tools.length > MAX_LEARNED_ROWS ? `the first ${formatNumber(MAX_LEARNED_ROWS)} tools` : "each tool";
  return (
    <>
      <p>
        Learned from {plural(calls, "call")} of {plural(tools.length, "tool")}, <Time value={since} /> to{" "}
        <Time value={until} />. The rules are only as safe as those calls were, so read them before you save.
      </p>
      {!has_comments && <Disclosure summary={`The reasons for ${which}`}>{reasons}</Disclosure>}
    </>
  );
}

function leadOf({ tool, attack, only, profile }: Subject): Child {
  if (profile === "learned") return "Allows what the logged calls needed, and little else. Your own restrictions stay.";
  if (attack) return "Adds the rule that helps against this attack. Your own rules and comments stay.";
  if (!tool) return "Adds a rule for each tool that the policy does not decide yet. Your own rules and comments stay.";
  return only
    ? ["Allows ", <Name value={tool} />, ", and no other tool."]
    : ["Adds the recommended rule for ", <Name value={tool} />, "."];
}

function PolicyChoice({ policies }: { policies: string[] }): JSX.Element {
  const { query } = useRequest();
  const choices: Choice[] = [
    ["", "The workspace's policy"],
    ...choicesOf(policies),
    [BASELINE, "The baseline, for every agent"],
  ];
  return (
    <form class="filters">
      <Hidden values={query.pick("server", ...RULE_PARAMETERS)} />
      <Select name="policy" label="Add it to" choices={choices} value={query.text("policy")} />
      <button type="submit">Show</button>
    </form>
  );
}

export function TrustField({ value }: { value?: string | undefined }): JSX.Element {
  return (
    <Input
      name="trust"
      label="Your team's own domains"
      value={value}
      placeholder="example.com, example.org"
      hint="Agents may always send to addresses at these, and to hosts under them. Separate them with commas."
    />
  );
}

/** Only changes what the page shows, so it is a plain query. */
function ProfileForm({ profile, trust, agent, since }: Subject): JSX.Element {
  const { query } = useRequest();
  // The learned profile covers all tools, so it is not offered for one server.
  const profiles = query.text("server") || query.text("catalog_server") ? PROFILES.slice(0, -1) : PROFILES;
  return (
    <form class="card stack">
      <Hidden values={query.pick("policy", "server", "catalog_server")} />
      <div class="fields">
        <Select name="profile" label="Profile" choices={profiles} value={profile} />
        {profile === "learned" ? (
          <>
            <Input
              name="since"
              label="Calls since"
              value={since}
              hint="Such as 2027-01-31 or 2027-01-31T09:00Z. Empty for all."
            />
            <Input name="agent" label="Agent" value={agent} hint="A name or an id. Empty for all." />
          </>
        ) : (
          <TrustField value={trust} />
        )}
      </div>
      <div class="row">
        <button type="submit">Show the rules</button>
      </div>
    </form>
  );
}

/** For all tools the page starts with the guarded profile. For a catalogue server, it starts with what that page shows. */
function subjectOf({ query }: PageRequest): Subject {
  const subject = {
    ...query.pick("policy", "server", ...RULE_PARAMETERS),
    only: ["1", "true"].includes(query.text("only")),
  };
  if (subject.tool || subject.attack) return subject;
  const profile = query.text("profile") || (subject.catalog_server ? "basic" : "guarded");
  if (profile === "learned") return { ...subject, profile, ...query.pick("agent", "since") };
  return { ...subject, profile, ...(profile === "guarded" && query.pick("trust")) };
}
