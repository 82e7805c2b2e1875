// Which of a workspace's policies a page is about: the query's `policy`, or else the workspace's own.
import type { JSX } from "hono/jsx/jsx-runtime";
import { listPolicies } from "../../../control/policies.ts";
import type { Edited } from "../../../control/policy-edits.ts";
import { plural } from "../../../json/text.ts";
import type { Values } from "../../http/form.ts";
import type { Done } from "../../http/screen.tsx";
import type { Query, Visit } from "../../http/visit.ts";
import { SectionTabs } from "../../ui/blocks.tsx";
import { useVisit } from "../../ui/view.ts";

export const FIRST_DRAFT = 'version: "1"\ndefault: deny\n';

export function chosenPolicy({ query }: Visit): { policy?: string } {
  return query.pick("policy");
}

/** A save replaces only the revision that the form was made from. */
export function saveTarget(visit: Visit, form: Values): { policy?: string; if_match: number[] } {
  return { ...chosenPolicy(visit), if_match: [Number.parseInt(form.text("revision"), 10)] };
}

export function policyLink(visit: Visit, path: string, query: Query = {}): string {
  return visit.link(path, { ...chosenPolicy(visit), ...query });
}

export function policyTitle(visit: Visit): string {
  const { policy } = chosenPolicy(visit);
  return policy ? `Policy ${policy}` : "Policy";
}

export async function policyNames(visit: Visit): Promise<string[]> {
  return (await visit.run(listPolicies)).policies.map(({ name }) => name);
}

export function PolicyTabs(): JSX.Element {
  const sections = { "/policy": "Text", "/policy/history": "History", "/policy/named": "Named policies" };
  return <SectionTabs label="Policy" sections={sections} query={chosenPolicy(useVisit())} />;
}

export function saved(
  { revision, warnings, notes = [], changed = true }: Pick<Edited, "revision" | "warnings"> & Partial<Edited>,
  to?: string,
): Done {
  const sentences = [
    changed ? `Saved as revision ${revision}. It binds the next call.` : "The policy's text is as it was.",
    notes[0],
    notes.length > 1 && `There are ${plural(notes.length, "such note")}.`,
    warnings.length > 0 && `The policy has ${plural(warnings.length, "warning")}, shown under its text.`,
  ];
  return { notice: sentences.filter(Boolean).join(" "), isCaution: notes.length > 0, to };
}
