import type { JSX } from "hono/jsx/jsx-runtime";
import type { InputOf, ReplyOf } from "../../../control/operation.ts";
import { listPermissions, type Permission } from "../../../control/permissions.ts";
import { setToolSearch, treatTools } from "../../../control/policy-edits.ts";
import { CATEGORIES } from "../../../policy/category.ts";
import { TREATMENTS } from "../../../policy/edit/treatment.ts";
import { Rejection } from "../../../state/rejection.ts";
import { formatNumber, plural, visible } from "../../../text/strings.ts";
import type { FormValues } from "../../http/form.ts";
import type { PageRequest } from "../../http/page-request.ts";
import type { Screen } from "../../http/screen.tsx";
import { Badge, CategoryBadge } from "../../ui/badges.tsx";
import { Empty, LinkButton } from "../../ui/blocks.tsx";
import { Filters, SearchFilter, SelectFilter } from "../../ui/filters.tsx";
import { Button, type Choice, choicesOf, Form, Options, useSent } from "../../ui/forms.tsx";
import { Page } from "../../ui/page.tsx";
import { useRequest } from "../../ui/page-context.ts";
import { Pager, Table } from "../../ui/table.tsx";
import { NameLink, Text, wordsOf } from "../../ui/text.tsx";
import { toolLink } from "../links.ts";
import { chosenPolicy, policyLink, policyNames, saved, saveTarget } from "../policy/choice.tsx";
import { ManyTools } from "./many-tools.tsx";
import { BaselineBadge, RiskProfile, TREATMENT_CHOICES, TreatmentBadge } from "./treatment.tsx";

const PAGE_SIZE = 50;
const FILTERS = ["search", "server", "category", "treatment"] as const;
/** The name of a row's menu is this prefix followed by the tool's name. */
const ROW_FIELD = "set:";

type ToolTable = ReplyOf<typeof listPermissions>;

export const tools: Screen = {
  path: "/w/:workspace/tools",
  async show(req) {
    const [listing, policies] = await Promise.all([
      req.run(listPermissions, { ...req.query.pick(...FILTERS, "policy", "offset"), limit: PAGE_SIZE }),
      policyNames(req),
    ]);
    const { servers, categories, total } = listing;
    if (categories.every((each) => each.count === 0)) return <NoTools />;
    const { policy } = chosenPolicy(req);
    const lead = `What ${policy ? `the policy ${policy}` : "the policy"} does with each tool, the riskiest first.`;
    const recommend = req.may(treatTools) && (
      <LinkButton href={policyLink(req, "/policy/recommended")}>Add recommended rules</LinkButton>
    );
    return (
      <Page title="Tools" lead={lead} actions={recommend}>
        <RiskProfile categories={categories} />
        <Filters>
          <SearchFilter name="search" label="Search names and descriptions" />
          {(servers.length > 1 || req.query.text("server")) && (
            <SelectFilter name="server" label="Server" choices={choicesOf(servers)} />
          )}
          <SelectFilter name="category" label="Risk" choices={choicesOf(CATEGORIES)} />
          <SelectFilter name="treatment" label="Rule" choices={[...TREATMENT_CHOICES, ["held", "Held for review"]]} />
          {policies.length > 0 && (
            <SelectFilter name="policy" label="Policy" any="The workspace's policy" choices={choicesOf(policies)} />
          )}
        </Filters>
        {listing.tools.length === 0 ? (
          <Empty title="No tool matches" action={<a href={policyLink(req, "/tools")}>Clear the filters</a>}>
            Try fewer words, or another risk.
          </Empty>
        ) : (
          <div id="tool-list">
            <ToolForm {...listing} />
          </div>
        )}
        {total > 0 && <Pager offset={Number(req.query.get("offset"))} size={PAGE_SIZE} total={total} />}
        {listing.tool_search.tools > 0 && <ManyTools {...listing} />}
      </Page>
    );
  },
  actions: {
    treat: async (req, form) =>
      saved(await req.run(treatTools, { ...saveTarget(req, form), changes: changesOf(req, form) })),
    "tool-search": async (req, form) =>
      saved(await req.run(setToolSearch, { ...saveTarget(req, form), enabled: form.text("enabled") === "true" })),
  },
};

function changesOf({ query }: PageRequest, form: FormValues): InputOf<typeof treatTools>["changes"] {
  const rows = [...form].filter(([field]) => field.startsWith(ROW_FIELD));
  const single = TREATMENTS.map((to) => ({
    tools: { names: rows.filter(([, value]) => value === to).map(([field]) => field.slice(ROW_FIELD.length)) },
    to,
  })).filter(({ tools: { names } }) => names.length > 0);

  const to = form.text("to");
  // The page lists every tool for a blank search, and says how many.
  const filters = { ...query.pick(...FILTERS), search: query.text("search").trim() || undefined };
  const selection = form.has("matching") ? filters : form.has("tool") && { names: form.getAll("tool") };
  if (selection && to) return [{ tools: selection, to }, ...single];
  if (!selection && !to && single.length > 0) return single;
  throw new Rejection(
    "invalid_input",
    "Change a tool's rule, or select tools and choose what to do with them. Nothing was saved.",
  );
}

function ToolForm({ tools: rows, revision, state, servers, total }: ToolTable): JSX.Element {
  const req = useRequest();
  const isEditable = req.may(treatTools) && state !== "invalid";
  const table = (
    <Table
      label="Tools"
      stacks
      rows={rows}
      columns={[
        isEditable && {
          head: [
            <span class="unseen">Selected</span>,
            <input type="checkbox" id="select-all" class="needs-script" aria-label="Select this page's tools" />,
          ],
          cell: ({ name }) => <RowCheckbox name={name} />,
        },
        { head: "Tool", class: "grow", cell: (tool) => <Subject {...tool} /> },
        servers.length > 1 && { head: "Server", class: "tight muted wide-only", cell: ({ server }) => server },
        { head: "Risk", class: "wide-only", cell: ({ category }) => <CategoryBadge category={category} /> },
        { head: "Rule", cell: (tool) => (isEditable ? <RowMenu {...tool} /> : <TreatmentBadge {...tool} />) },
        { head: "Details", class: "capped muted small wide-only", cell: Details },
      ]}
    />
  );
  if (!isEditable) return table;
  return (
    <Form name="tools" hidden={{ revision }}>
      {[table, <Toolbar total={total} />]}
    </Form>
  );
}

function Subject({ name, server, description, category, held, baseline }: Permission): JSX.Element {
  return (
    <>
      <NameLink href={toolLink(useRequest(), server, name)} value={name} /> {held && <Badge tone="warning">Held</Badge>}{" "}
      <BaselineBadge baseline={baseline} />
      <div class="muted small one-line">
        <span class="narrow-only">
          <CategoryBadge category={category} />{" "}
        </span>
        <Text value={description} />
      </div>
    </>
  );
}

function RowCheckbox({ name }: { name: string }): JSX.Element {
  const isChecked = useSent()?.has("tool", name);
  return <input type="checkbox" name="tool" value={name} checked={isChecked} aria-label={`Select ${visible(name)}`} />;
}

/** The current treatment's option has an empty value, so the form submits only the rows that changed. */
function RowMenu({ name, treatment }: Permission): JSX.Element {
  const choices = TREATMENTS.map((each): Choice => [each === treatment ? "" : each, wordsOf(each)]);
  const chosen = useSent()?.text(ROW_FIELD + name) ?? "";
  return (
    <select name={ROW_FIELD + name} class="treatment" aria-label={`Rule for ${visible(name)}`} autocomplete="off">
      <Options choices={choices} chosen={chosen === treatment ? "" : chosen} />
    </select>
  );
}

function Toolbar({ total }: { total: number }): JSX.Element {
  const sent = useSent();
  return (
    <div class="toolbar row">
      <select name="to" aria-label="Rule for the selected tools">
        <Options choices={[["", "Set the selection to…"], ...TREATMENT_CHOICES]} chosen={sent?.text("to") ?? ""} />
      </select>
      <label class="choice">
        <input type="checkbox" name="matching" data-count={formatNumber(total)} checked={sent?.has("matching")} /> All{" "}
        {formatNumber(total)} that match
      </label>
      <span id="selected" class="muted" role="status" />
      <Button action="treat" look="primary">
        Save changes
      </Button>
    </div>
  );
}

/** Lists the rules that the menu does not show. Rules for all tools are omitted, as every row would repeat them. */
function Details({ treatment, rules }: Permission): JSX.Element {
  const own =
    treatment === "hide" || treatment === "deny"
      ? []
      : rules.filter(({ rule }) => !/^\/(?:all_tools|tools\/\*\/)/.test(rule));
  const conditions = own.filter(({ kind }) => kind === "condition").length;
  const details = [
    rules.some(({ rule }) => rule.startsWith("(default ")) && "By default",
    conditions > 0 && plural(conditions, "condition"),
    ...own.filter(({ kind }) => kind === "limit").map(({ text }) => text),
  ];
  return <Text value={details.filter(Boolean).join(", ")} />;
}

function NoTools(): JSX.Element {
  return (
    <Page title="Tools">
      <Empty title="No tools yet" action={<a href={useRequest().link("/servers")}>Go to Servers</a>}>
        Once a server is connected, its tools are listed here by risk.
      </Empty>
    </Page>
  );
}
