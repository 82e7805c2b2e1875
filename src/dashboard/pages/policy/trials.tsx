import type { JSX } from "hono/jsx/jsx-runtime";
import { isBaselineRule } from "../../../policy/baseline.ts";
import type { Problem } from "../../../policy/model.ts";
import { withoutLine } from "../../../policy/read/source-map.ts";
import type { Explanation } from "../../../policy/simulate/explain.ts";
import { plural } from "../../../text/strings.ts";
import { OutcomeBadge } from "../../ui/badges.tsx";
import { Facts, Notice } from "../../ui/blocks.tsx";
import { RuleWords } from "../../ui/rule.tsx";
import { Name, Text } from "../../ui/text.tsx";

const MAX_LISTED = 20;

/** If `text` is given, each problem shows its line and links to it in the editor. */
export function Problems({
  problems,
  kind,
  text,
}: {
  problems: Problem[];
  kind: "error" | "warning";
  text?: string;
}): JSX.Element | null {
  if (problems.length === 0) return null;
  const lines = text?.split("\n");
  return (
    <Notice tone={kind === "error" ? "danger" : "caution"}>
      <strong>
        {plural(problems.length, kind)}
        {problems.length > MAX_LISTED && `, of which these are the first ${MAX_LISTED}`}
      </strong>
      <ul>
        {problems.slice(0, MAX_LISTED).map(({ path, message, line, id }) => (
          <li>
            {lines && line ? [<LineLink line={line} />, ": "] : path && [<RuleWords rule={path} />, ": "]}
            <Text value={lines ? withoutLine(message) : message} />
            {id && [" ", <code>{id}</code>]}
            {lines && line && (
              <div class="one-line">
                <Name value={lines[line - 1]?.trim().slice(0, 200) ?? ""} />
              </div>
            )}
          </li>
        ))}
      </ul>
      {problems.some(({ id }) => id) && (
        <p class="small">
          To accept one, add its id and your reason under <code>acknowledged_warnings</code> in the policy.
        </p>
      )}
    </Notice>
  );
}

export function Explained(explanation: Explanation): JSX.Element {
  const { outcome, would_outcome, rule, line, message, limits, listed, results, flow, approvers } = explanation;
  return (
    <div id="explained" role="status">
      <Facts
        of={{
          Outcome: <OutcomeBadge outcome={outcome} />,
          "If enforced": would_outcome && <OutcomeBadge outcome={would_outcome} />,
          Rule: [
            <RuleWords rule={rule} />,
            " ",
            line !== null && (isBaselineRule(rule) ? `Line ${line} of the baseline` : <LineLink line={line} />),
          ],
          Message: message && <Text value={message} />,
          Listed: listed ? "Agents see this tool." : "Agents do not see this tool.",
          "Counts against":
            limits.length > 0 &&
            limits.map(({ description }) => (
              <div>
                <Text value={description} />
              </div>
            )),
          "Approval by": approvers && <Text value={approvers} />,
          Flow: flow && <Text value={flow} />,
          Results: results.length > 0 && <Text value={`${results.join(". ")}.`} />,
        }}
      />
    </div>
  );
}

function LineLink({ line }: { line: number }): JSX.Element {
  return (
    <button type="button" class="link" data-line={line}>
      Line {line}
    </button>
  );
}
