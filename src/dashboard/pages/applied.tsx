import type { JSX } from "hono/jsx/jsx-runtime";
import { listApplied } from "../../control/apply/operations.ts";
import type { ItemKind } from "../../state/workspace/edits.ts";
import type { PageRequest } from "../http/page-request.ts";
import { Notice } from "../ui/blocks.tsx";
import { Text } from "../ui/text.tsx";

/** Tells whoever is about to edit an item that files set it. Without `name` it is about every item of the kind. */
export async function appliedNotice(req: PageRequest, kind: ItemKind, name?: string): Promise<JSX.Element | undefined> {
  const items = (await req.run(listApplied)).items.filter(
    (item) => item.kind === kind && (name ?? item.name) === item.name,
  );
  if (items.length === 0) return undefined;
  const editor = items.find(({ edit }) => edit)?.edit?.author;
  return (
    <Notice tone={editor ? "caution" : "info"}>
      <code>wicket apply</code> sets this from files.{" "}
      {editor ? <Text value={`${editor} has edited it since. That`} /> : "An edit here"} stops the next apply, until the
      files have the edit or someone overwrites it with <code>--force</code>.
    </Notice>
  );
}
