import { plural } from "../../text/strings.ts";
import { aligned, indented } from "../output.ts";
import type { Latency } from "./latency.ts";
import type { Cleanup } from "./workspace.ts";

export interface CheckResult {
  name: string;
  status: "passed" | "failed" | "skipped";
  detail: string;
}

export interface DoctorReport {
  /** Every check passed, and the workspace is gone. */
  ok: boolean;
  url: string;
  workspace: string;
  checks: CheckResult[];
  latency: Latency | null;
  cleanup: Cleanup;
}

const LABELS = { passed: "ok", failed: "FAILED", skipped: "skipped" };

export function reportLines({ workspace, checks, latency, cleanup }: DoctorReport): string[] {
  return [
    "",
    ...aligned(checks.map(({ status, name, detail }) => [LABELS[status], name, detail])),
    ...(latency ? latencyLines(latency) : []),
    "",
    summaryOf(checks),
    ...(cleanup.done
      ? ["This run left no workspace behind."]
      : [
          `The scratch workspace ${workspace} could not be deleted. ${cleanup.error}`,
          "To delete it, run this with the admin token:",
          `  ${cleanup.command}`,
        ]),
  ];
}

function latencyLines({ samples, round_trip_ms, denied_call_ms, tunnel_call_ms }: Latency): string[] {
  const ms = (value: number): string => `${value.toFixed(1).padStart(6)} ms`;
  const rows = [
    [ms(round_trip_ms), "Round trip", "To the gateway and back, with no storage (/healthz)"],
    [ms(denied_call_ms), "Denied call", "The round trip, plus checking the key and the policy and writing the log"],
    [
      ms(tunnel_call_ms),
      "Allowed call",
      "All that, plus the tunnel to this machine and back, which a remote server does not need",
    ],
  ];
  return ["", `Measured from this machine, as the median of ${samples} requests each:`, ...indented(aligned(rows))];
}

function summaryOf(checks: CheckResult[]): string {
  const count = (status: CheckResult["status"]): number => checks.filter((check) => check.status === status).length;
  if (count("passed") === checks.length) return `All ${checks.length} checks passed.`;
  return `${plural(count("passed"), "check")} passed, ${count("failed")} failed and ${count("skipped")} did not finish.`;
}
