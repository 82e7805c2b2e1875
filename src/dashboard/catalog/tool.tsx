import { type PublicToolRecord, pathByName, toolRecord } from "../../control/catalog-reading.ts";
import { findAttack } from "../../risk/attacks.ts";
import { omittedNote } from "../../risk/parameters.ts";
import { SIGNALS, type Signal } from "../../risk/signals.ts";
import { code, document, facts, fenced, link, list, plain, quoted, section, table } from "../../text/markdown.ts";
import { formatNumber, visible } from "../../text/strings.ts";
import { withQuery } from "../http/page-request.ts";
import { Disclosure, JsonBlock } from "../ui/blocks.tsx";
import { Page } from "../ui/page.tsx";
import { Name, Text } from "../ui/text.tsx";
import { ToolRecordView } from "../ui/tool-record.tsx";
import type { PublicPage } from "./formats.ts";
import { FormatLinks, pageLink } from "./parts.tsx";
import { ABOUT_RATINGS, creditsOf, labelOf } from "./wording.ts";

export const toolPage: PublicPage<PublicToolRecord> = {
  path: "/tools/:server/:tool",
  load: (req, slugOf) => toolRecord(req.env, req.param("server"), slugOf("tool")),
  locate: (req, nameOf) => pathByName(req.env, req.param("server"), nameOf("tool")),

  async html(tool) {
    const { name, server, category, severity, summary, findings, related_tools, definition } = tool;
    const credit = creditsOf(server);
    return (
      <Page
        title={`${name} · ${labelOf(server)}`}
        heading={<Name value={name} />}
        parent={[visible(labelOf(server)), server.path]}
        lead={findings.length === 0 && <Text value={summary} />}
        description={`${name}, a tool of ${labelOf(server)}, is rated ${category} with ${severity} risk. ${tool.rationale}`}
        actions={<FormatLinks />}
      >
        <ToolRecordView
          record={tool}
          linkTo={(other) => related_tools.find((each) => each.name === other)?.path ?? server.path}
          applyLink={(only) => applyPath(tool, only)}
        />
        <Disclosure summary="Its definition, as JSON">
          <JsonBlock json={definition} copy />
        </Disclosure>
        <p class="muted small">
          {ABOUT_RATINGS} {credit && <Text value={`Credit for the definition: ${credit}.`} />}
        </p>
      </Page>
    );
  },
  markdown(tool, req) {
    const { server, description, parameters, findings, answers } = tool;
    const apply = (label: string, only: boolean): string => link(label, req.url.origin + applyPath(tool, only));
    return document(
      `# ${code(tool.name)}`,
      facts({
        Server: pageLink(req, plain(labelOf(server)), server.path),
        Category: tool.category,
        Severity: tool.severity,
        Signals: tool.signals.map((signal) => SIGNALS[signal as Signal] ?? signal).join("; "),
        Tokens: `about ${formatNumber(tool.tokens)}`,
        Credit: plain(creditsOf(server)),
      }),
      section(
        "Signs of poisoning",
        findings.length > 0 && "**What this page quotes from the server may be written to mislead a model.**",
        list(findings.map(({ explanation, where, passage }) => plain(`${explanation} At ${where}: ${passage}`))),
      ),
      section("Description", description.trim() ? `In its server's words:\n\n${quoted(description)}` : "It has none."),
      section(
        "Why this rating",
        plain(tool.rationale),
        table(tool.evidence, {
          Evidence: ({ text }) => code(text),
          Where: ({ source }) => plain(source),
          Meaning: ({ meaning }) => meaning,
        }),
      ),
      section(
        "Parameters",
        parameters.length === 0
          ? "It declares none."
          : table(parameters, {
              Name: ({ name }) => code(name),
              Type: ({ type }) => plain(type),
              Required: ({ required }) => (required ? "yes" : "no"),
              Description: ({ description: text, choices }) =>
                `${plain(text)} ${choices.length > 0 ? `One of ${choices.map(code).join(", ")}.` : ""}`.trim(),
            }),
        tool.parameters_omitted ? omittedNote(tool.parameters_omitted) : "",
      ),
      section("Recommended rule", fenced("json", tool.rule), apply("Apply this rule", false)),
      section("To allow this tool and no other", fenced("json", tool.only_rule), apply("Allow only this tool", true)),
      section("Is it safe to allow?", plain(answers.allow)),
      section("How do I limit it?", plain(answers.limit)),
      section("How do I block it?", plain(answers.block)),
      section(
        "Attacks that use this kind of access",
        list(tool.attacks.map((slug) => pageLink(req, findAttack(slug)?.title ?? slug, `/attacks/${slug}`))),
      ),
      section("Related tools", list(tool.related_tools.map(({ name, path }) => pageLink(req, code(name), path)))),
    );
  },
};

function applyPath({ name, category, findings }: PublicToolRecord, only: boolean): string {
  return withQuery("/apply", {
    tool: name,
    category,
    suspect: findings.length > 0 ? "true" : null,
    only: only ? 1 : null,
  });
}
