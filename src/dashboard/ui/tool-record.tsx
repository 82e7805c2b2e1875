import type { JSX } from "hono/jsx/jsx-runtime";
import { findAttack } from "../../risk/attacks.ts";
import { omittedNote, type Parameter } from "../../risk/parameters.ts";
import type { Finding } from "../../risk/poisoning.ts";
import { describeRating, type RatingChange } from "../../risk/rating-change.ts";
import type { ToolRecord } from "../../risk/record.ts";
import { SIGNALS, type Signal } from "../../risk/signals.ts";
import { formatNumber } from "../../text/strings.ts";
import { Badge, CategoryBadge, SeverityBadge } from "./badges.tsx";
import { CodeBlock, Disclosure, Facts, LinkButton, Notice, Section } from "./blocks.tsx";
import { Table } from "./table.tsx";
import { Name, Prose, Text } from "./text.tsx";

interface RecordProps {
  record: ToolRecord;
  /** Where a related tool's record is. */
  linkTo(name: string): string;
  /** Where its rule is applied: the recommended one, or the one that allows only this tool. */
  applyLink?(only: boolean): string;
}

/** A tool's risk record, for both a workspace and the catalog. */
export function ToolRecordView({ record, linkTo, applyLink }: RecordProps): JSX.Element {
  const { description, findings, parameters, answers, related } = record;
  const apply = applyLink && (
    <LinkButton href={applyLink(false)} primary>
      Apply this rule
    </LinkButton>
  );
  return (
    <>
      <Findings findings={findings} />
      <div class="columns">
        <Section card title="Risk" actions={[<CategoryBadge {...record} />, <SeverityBadge {...record} />]}>
          <Risk {...record} />
        </Section>
        <Section card title="Recommended rule" actions={apply}>
          <CodeBlock text={record.rule} copy />
          <Disclosure summary="Allow this tool and no other">
            <CodeBlock text={record.only_rule} copy />
            {applyLink && (
              <div class="row">
                <LinkButton href={applyLink(true)}>Allow only this tool</LinkButton>
              </div>
            )}
          </Disclosure>
        </Section>
      </div>
      <Section
        title="Description"
        lead={`In its server's words. The definition takes about ${formatNumber(record.tokens)} tokens of a model's context.`}
      >
        {description ? <Prose value={description} /> : <p class="muted">It has none.</p>}
      </Section>
      <Section title="Parameters">
        {parameters.length > 0 ? <Parameters parameters={parameters} /> : <p class="muted">It declares none.</p>}
        {record.parameters_omitted && <p class="muted">{omittedNote(record.parameters_omitted)}</p>}
      </Section>
      <div class="columns">
        {Object.entries({
          "Is it safe to allow?": answers.allow,
          "How do I limit it?": answers.limit,
          "How do I block it?": answers.block,
        }).map(([question, answer]) => (
          <Section title={question}>
            <p>{answer}</p>
          </Section>
        ))}
      </div>
      {related.length > 0 && (
        <Section title="Related tools">
          <div class="row">
            {related.map((name) => (
              <LinkButton href={linkTo(name)}>
                <Name value={name} />
              </LinkButton>
            ))}
          </div>
        </Section>
      )}
    </>
  );
}

export function Findings({ findings }: { findings: Finding[] }): JSX.Element | null {
  if (findings.length === 0) return null;
  return (
    <Notice tone="danger">
      <strong>The scanner found signs of poisoning.</strong>
      <ul>
        {findings.map(({ explanation, where, passage }) => (
          <li>
            <Text value={explanation} /> At <Name value={where} />: <Name value={passage} />
          </li>
        ))}
      </ul>
    </Notice>
  );
}

export function RatingChangeView({ change }: { change: RatingChange }): JSX.Element {
  const side = (rating: RatingChange["old"]): JSX.Element => (
    <>
      <CategoryBadge {...rating} /> <Text value={describeRating(rating)} />
    </>
  );
  return <Facts of={{ "Old rating": side(change.old), "New rating": side(change.new), Effect: change.effect }} />;
}

function Risk({ rationale, evidence, signals, attacks }: ToolRecord): JSX.Element {
  const grounds = evidence.map(({ source, text, meaning }) => (
    <div>
      <Name value={text} />{" "}
      <span class="muted">
        (<Text value={source} />
        ): {meaning}
      </span>
    </div>
  ));
  const exposure = attacks.map((slug, index) => [
    index > 0 && ", ",
    <a href={`/attacks/${slug}`}>{findAttack(slug)?.title ?? slug}</a>,
  ]);
  return (
    <>
      <Prose value={rationale} />
      <Facts
        of={{
          Evidence: grounds,
          Signals: signals.map((signal) => SIGNALS[signal as Signal] ?? signal).join("; "),
          Attacks: exposure,
        }}
      />
    </>
  );
}

function Parameters({ parameters }: { parameters: Parameter[] }): JSX.Element {
  return (
    <Table
      label="Parameters"
      rows={parameters}
      columns={[
        {
          head: "Name",
          class: "tight",
          cell: ({ name, required }) => [<Name value={name} />, " ", required && <Badge>required</Badge>],
        },
        { head: "Type", class: "tight", cell: ({ type }) => <Name value={type} /> },
        {
          head: "Description",
          class: "grow",
          cell: ({ description, choices }) => [
            <Prose value={description} />,
            choices.length > 0 && (
              <span class="muted">
                One of <Name value={choices.join(", ")} />
              </span>
            ),
          ],
        },
      ]}
    />
  );
}
