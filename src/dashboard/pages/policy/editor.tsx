import type { JSX } from "hono/jsx/jsx-runtime";
import { invalid } from "../../../control/inputs.ts";
import { deletePolicy, getPolicy, putPolicy } from "../../../control/policies.ts";
import { authorRole } from "../../../control/policy-context.ts";
import { checkPolicy, explainCall } from "../../../control/policy-trials.ts";
import { parseJson } from "../../../json/parse.ts";
import type { Json } from "../../../json/value.ts";
import type { Explanation } from "../../../policy/simulate/explain.ts";
import { policyLabel } from "../../../state/workspace/policies.ts";
import { messageOf } from "../../../text/strings.ts";
import { ACTION_FIELD, type FormValues } from "../../http/form.ts";
import type { PageRequest } from "../../http/page-request.ts";
import { reviewedField } from "../../http/review.tsx";
import type { Screen } from "../../http/screen.tsx";
import { LinkButton, Notice, Section } from "../../ui/blocks.tsx";
import { Diff } from "../../ui/diff.tsx";
import { EffectNotice } from "../../ui/effect.tsx";
import { ActionButton, Button, Form, Hidden, Input, Submit, TextArea } from "../../ui/forms.tsx";
import { Page } from "../../ui/page.tsx";
import { useRequest } from "../../ui/page-context.ts";
import { appliedNotice } from "../applied.tsx";
import {
  chosenPolicy,
  FIRST_BASELINE,
  FIRST_DRAFT,
  isBaselinePage,
  PolicyTabs,
  policyLink,
  policyTitle,
  saved,
  saveTarget,
} from "./choice.tsx";
import { ReplayResult, tryReplay } from "./replay.tsx";
import { type Check, CheckResult, LiveProblems, PolicyTextField, searchNames } from "./text-field.tsx";
import { Explained } from "./trials.tsx";

interface EditorState {
  text: string;
  /** The revision that a save replaces. */
  revision: number;
  check: Check;
  /** This is absent while the editor shows the policy in force. */
  form?: FormValues;
  review?: JSX.Element;
  applied?: JSX.Element;
  explained?: Explanation;
}

export const policyEditor: Screen = {
  path: "/w/:workspace/policy",
  async show(req, submission) {
    if (submission) {
      // A save that was refused returns to its review.
      const draftOf = ["review", "save"].includes(submission.form.text(ACTION_FIELD)) ? reviewed : checked;
      return <Editor {...(await draftOf(req, submission.form))} />;
    }
    const stored = await req.find(getPolicy, chosenPolicy(req));
    const check = stored ?? { errors: [], warnings: [] };
    const text = stored?.text ?? (isBaselinePage(req) ? FIRST_BASELINE : FIRST_DRAFT);
    const applied = await appliedNotice(req, "policy", policyLabel(chosenPolicy(req).policy ?? ""));
    return <Editor text={text} revision={stored?.revision ?? 0} check={check} applied={applied} />;
  },
  actions: {
    names: searchNames,
    check: async (req, form) => <Editor {...(await checked(req, form))} />,
    review: async (req, form) => <Editor {...(await reviewed(req, form))} />,
    async try(req, form) {
      const call = { tool: form.text("tool").trim(), arguments: readArguments(form), ...form.pick("agent", "at") };
      const explained = await req.run(explainCall, { ...chosenPolicy(req), draft: form.text("text"), ...call });
      return <Editor {...(await checked(req, form))} explained={explained} />;
    },
    save: async (req, form) => saved(await req.run(putPolicy, { ...saveTarget(req, form), text: form.text("text") })),
    async delete(req, form) {
      await req.run(deletePolicy, saveTarget(req, form));
      return { notice: "It is deleted. Its history can restore it." };
    },
  },
};

/** Whatever else fails, the page must come back with the text. */
async function checked(req: PageRequest, form: FormValues) {
  const [text, revision] = [form.text("text"), Number(form.text("revision"))];
  const check = await req.run(checkPolicy, { ...chosenPolicy(req), text }).catch((error) => ({
    errors: [{ path: "", message: messageOf(error) }],
    warnings: [],
    revision,
    diff: null,
    effect: null,
  }));
  return { text, revision, check, form };
}

/** Only a review updates the draft's base revision, because only a review shows what a save would undo. */
async function reviewed(req: PageRequest, form: FormValues): Promise<EditorState> {
  const draft = await checked(req, form);
  const { text, revision: base, check } = draft;
  const problems = <CheckResult check={check} text={text} />;
  if (check.diff === null) {
    const errors = (
      <Section card id="review" title="Review" lead="This text cannot be saved yet.">
        {problems}
      </Section>
    );
    return { ...draft, review: errors };
  }
  const review = (
    <Section card id="review" title="Review" lead="Nothing is saved yet.">
      {check.revision !== base && (
        <Notice tone="caution">
          Someone saved revision {check.revision} while you were editing. The difference is against theirs, so it shows
          what you would undo.
        </Notice>
      )}
      {check.effect && <EffectNotice effect={check.effect} />}
      <Hidden values={await reviewedField(check.effect)} />
      <Diff diff={check.diff} />
      <ReplayResult report={await tryReplay(req, text)} />
      {problems}
      {req.may(putPolicy) ? (
        <Submit action="save">Save policy</Submit>
      ) : (
        <p class="muted">Saving needs the role {authorRole(chosenPolicy(req).policy)}.</p>
      )}
    </Section>
  );
  return { ...draft, revision: check.revision, review };
}

function Editor({ text, revision, check, form, review, applied, explained }: EditorState): JSX.Element {
  const req = useRequest();
  const isBaseline = isBaselinePage(req);
  const state =
    revision > 0
      ? `${form ? "A draft, from revision" : "Revision"} ${revision}. JSON or YAML.`
      : `There is none yet${isBaseline ? "" : ", so every call is refused"}.`;
  const lead = isBaseline
    ? `It binds every agent beside its own policy, and only an admin changes it. ${state}`
    : state;
  const remove = isBaseline && revision > 0 && req.may(deletePolicy) && (
    <ActionButton action="delete" look="danger" hidden={{ revision }}>
      Delete the baseline
    </ActionButton>
  );
  const recommend = !isBaseline && req.may(putPolicy) && (
    <LinkButton href={policyLink(req, "/policy/recommended")}>Add recommended rules</LinkButton>
  );
  return (
    <Page
      title={policyTitle(req)}
      lead={lead}
      actions={[<LinkButton href={policyLink(req, "/tools")}>Set tool by tool</LinkButton>, recommend, remove]}
    >
      <PolicyTabs />
      {applied}
      <Form name="policy" hidden={{ revision }}>
        {review}
        <PolicyTextField text={text} isDraft={form !== undefined} />
        <Submit action="review">Review changes</Submit>
        <LiveProblems check={check} text={text} isListed={!review} />
        <Section
          card
          id="trial"
          title="Try one call"
          lead="Against the text above, saved or not. Nothing is sent to a server."
        >
          <div class="fields">
            <Input name="tool" label="Tool" value={form?.text("tool")} />
            <TextArea
              name="arguments"
              label="Arguments, as JSON"
              rows={1}
              placeholder='{"amount": 250}'
              value={form?.text("arguments")}
            />
            <Input name="agent" label="Agent (optional)" value={form?.text("agent")} />
            <Input name="at" label="Time (optional)" placeholder="2027-01-31T09:00:00Z" value={form?.text("at")} />
          </div>
          <div class="row">
            <Button action="try" to={`${req.here()}#trial`}>
              Try it
            </Button>
          </div>
          {explained && <Explained {...explained} />}
        </Section>
      </Form>
    </Page>
  );
}

function readArguments(form: FormValues): Json {
  try {
    return parseJson(form.text("arguments").trim() || "{}");
  } catch (error) {
    throw invalid("arguments", `This is not valid JSON: ${messageOf(error)}.`);
  }
}
