import type { Child, PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { type AgentJson, createAgent } from "../../control/agents.ts";
import { applyRecommendation } from "../../control/recommendations.ts";
import { putServer } from "../../control/servers.ts";
import { callsPerMinute } from "../../policy/edit/treatment.ts";
import { MEANINGS } from "../../risk/classify.ts";
import { RECOMMENDED_TREATMENT } from "../../risk/rules.ts";
import { formatNumber, plural } from "../../text/strings.ts";
import { CategoryBadge } from "../ui/badges.tsx";
import { LinkButton, Notice, Section } from "../ui/blocks.tsx";
import { Button, Form } from "../ui/forms.tsx";
import { useRequest } from "../ui/page-context.ts";
import { Table } from "../ui/table.tsx";
import { wordsOf } from "../ui/text.tsx";
import { AwaitingCall } from "./agents/agent.tsx";
import { NewAgentForm } from "./agents/agents.tsx";
import { TrustField } from "./policy/recommended.tsx";
import { ConnectForm } from "./servers/server-form.tsx";
import { byRisk, type CategoryCount, RiskProfile } from "./tools/treatment.tsx";

export interface Progress {
  servers: string[];
  categories: CategoryCount[];
  hasPolicy: boolean;
  agent: AgentJson | undefined;
}

/** The step that comes next, from 0. The last one waits for a call. */
export function nextStep({ categories, hasPolicy, agent }: Progress): number {
  return [categories.some((each) => each.count > 0), hasPolicy, agent !== undefined, false].indexOf(false);
}

export function FirstRun(progress: Progress): JSX.Element {
  const req = useRequest();
  const { servers, categories, agent } = progress;
  const place = (index: number): number => index - nextStep(progress);
  const tools = categories.reduce((sum, each) => sum + each.count, 0);
  const ask = (role: string): JSX.Element => <p class="muted">This step needs the role {role}.</p>;
  return (
    <ol class="steps">
      <Step
        title="Connect a server"
        place={place(0)}
        done={
          <a href={req.link("/tools")}>
            {plural(tools, "tool")} from {servers.join(", ")}
          </a>
        }
      >
        {servers.map((name) => (
          <Notice tone="caution">
            <a href={req.link(`/servers/${name}`)}>{name}</a> lists no tools yet. Its page says if it needs a sign-in.
          </Notice>
        ))}
        {req.may(putServer) ? <ConnectForm /> : ask("admin")}
      </Step>
      <Step title="Choose a policy" place={place(1)} done={<a href={req.link("/policy")}>A policy is saved</a>}>
        <RiskProfile categories={categories} />
        <Recommended categories={categories} />
        <p>
          A person also approves each call that runs code. And once an agent has read text that an outsider may have
          written, a person approves what it sends to a new destination, and any call that changes access.
        </p>
        <Form name="recommend">
          {req.may(applyRecommendation) && <TrustField />}
          <div class="row">
            {req.may(applyRecommendation) ? (
              <Button action="recommend" look="primary">
                Apply the guarded policy
              </Button>
            ) : (
              ask("editor")
            )}
            <LinkButton href={req.link("/policy/recommended")}>Read it first</LinkButton>
          </div>
        </Form>
      </Step>
      <Step
        title="Create an agent"
        place={place(2)}
        done={<a href={req.link(`/agents/${agent?.id}`)}>Its client's configuration</a>}
      >
        {req.may(createAgent) ? <NewAgentForm policies={[]} /> : ask("admin")}
      </Step>
      <Step title="Make the first call" place={place(3)}>
        <AwaitingCall />
      </Step>
    </ol>
  );
}

/** `place` is below 0 for a step that is done, and above it for one still to come. */
function Step({
  title,
  place,
  done,
  children,
}: PropsWithChildren<{ title: string; place: number; done?: Child }>): JSX.Element {
  return (
    <li
      class={`card ${place < 0 ? "good" : place === 0 ? "info" : "neutral"}`}
      aria-current={place === 0 ? "step" : undefined}
    >
      <Section title={title} actions={place < 0 && done}>
        {place === 0 && children}
      </Section>
    </li>
  );
}

function Recommended({ categories }: { categories: CategoryCount[] }): JSX.Element {
  const ruleOf = ({ category }: CategoryCount): string => {
    const treatment = RECOMMENDED_TREATMENT[category];
    return treatment === "limit" ? `${callsPerMinute(category)} calls a minute` : wordsOf(treatment);
  };
  return (
    <Table
      label="Recommended rules"
      rows={byRisk(categories)}
      columns={[
        { head: "Risk", cell: ({ category }) => <CategoryBadge category={category} /> },
        { head: "Such a tool", class: "grow muted wide-only", cell: ({ category }) => MEANINGS[category] },
        { head: "Tools", class: "number", cell: (row) => formatNumber(row.count) },
        { head: "Recommended", cell: ruleOf, class: "tight" },
      ]}
    />
  );
}
