import type { JSX } from "hono/jsx/jsx-runtime";
import { CodeBlock, Notice } from "./blocks.tsx";
import { Page } from "./page.tsx";
import { useVisit } from "./view.ts";

/** A key or token that was just made. */
export function Secret({ what, value }: { what: string; value: string }): JSX.Element {
  return (
    <div id="secret" class="stack">
      <Notice tone="caution" role="status">
        <strong>Copy the {what} now.</strong> It is not shown again.
      </Notice>
      <CodeBlock text={value} copy />
    </div>
  );
}

/** `back` is the workspace's page that it came from. */
export function SecretPage(props: {
  title: string;
  lead: string;
  what: string;
  value: string;
  back: string;
}): JSX.Element {
  const address = useVisit().link(props.back);
  return (
    <Page title={props.title} lead={props.lead} address={address}>
      <Secret what={props.what} value={props.value} />
      <div class="row">
        <a class="button" href={address}>
          Done
        </a>
      </div>
    </Page>
  );
}
