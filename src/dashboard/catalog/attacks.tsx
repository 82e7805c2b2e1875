import { type AttackEntry, type AttackRecord, attackList, attackRecord } from "../../control/catalog-reading.ts";
import { document, fenced, link, plain, section } from "../../text/markdown.ts";
import { CodeBlock, LinkButton, Section } from "../ui/blocks.tsx";
import { Page } from "../ui/page.tsx";
import type { PublicPage } from "./formats.ts";
import { FormatLinks, pageLink, ToolTable, toolTable } from "./parts.tsx";
import { matchesOf } from "./wording.ts";

const ABOUT_ATTACKS = "How agents are turned against their users, which rule helps, and what a gateway cannot stop.";

export const attackListPage: PublicPage<{ attacks: AttackEntry[] }> = {
  path: "/attacks",
  load: async () => attackList(),

  async html({ attacks }) {
    return (
      <Page title="Attacks" lead={ABOUT_ATTACKS} description={ABOUT_ATTACKS} actions={<FormatLinks />}>
        <ul class="tiles broad">
          {attacks.map(({ title, path, how, exposed }) => (
            <li class="card stack">
              <h2>
                <a href={path}>{title}</a>
              </h2>
              <p>{how}</p>
              <p class="muted small">Exposed: {exposed}</p>
            </li>
          ))}
        </ul>
      </Page>
    );
  },
  markdown({ attacks }, req) {
    return document(
      "# Attacks",
      ABOUT_ATTACKS,
      ...attacks.map(({ title, path, how, exposed }) =>
        section(pageLink(req, title, path), plain(how), `**Exposed:** ${plain(exposed)}`),
      ),
    );
  },
};

export const attackPage: PublicPage<AttackRecord> = {
  path: "/attacks/:attack",
  load: ({ env }, slugOf) => attackRecord(env, slugOf("attack")),

  async html({ slug, title, how, exposed, exposed_tools: examples, defence, rule, limits }) {
    const all = <a href={`/tools?attack=${slug}`}>{matchesOf(examples)} in this catalogue</a>;
    return (
      <Page title={title} parent={["Attacks", "/attacks"]} description={how} actions={<FormatLinks />}>
        <p class="prose">{how}</p>
        <div class="columns">
          <Section card title="What helps">
            <p>{defence}</p>
            <CodeBlock text={rule} copy />
            <div class="row">
              <LinkButton href={`/apply?attack=${slug}`} primary>
                Apply this rule
              </LinkButton>
            </div>
          </Section>
          <Section card title="What the gateway cannot stop">
            <p>{limits}</p>
          </Section>
        </div>
        <Section title="Which tools are exposed" lead={exposed} actions={examples.total > 0 && all}>
          {examples.total > 0 && <ToolTable tools={examples.tools} withServer />}
        </Section>
      </Page>
    );
  },
  markdown(attack, req) {
    const { slug, exposed_tools: exposed } = attack;
    const all = link(`${matchesOf(exposed)} in this catalogue`, `${req.url.origin}/tools.md?attack=${slug}`);
    return document(
      `# ${attack.title}`,
      plain(attack.how),
      section(
        "Which tools are exposed",
        plain(attack.exposed),
        exposed.total > 0 && all,
        toolTable(exposed.tools, req, true),
      ),
      section("What helps", plain(attack.defence), fenced("json", attack.rule)),
      section("What the gateway cannot stop", plain(attack.limits)),
      pageLink(req, "All attacks", "/attacks"),
    );
  },
};
