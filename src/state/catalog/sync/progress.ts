// The wording of a sync's progress, for the CLI and the dashboard.
import { formatNumber, plural } from "../../../text/strings.ts";
import type { RegistryStatus, SyncRun } from "./registries.ts";

interface Progress extends Pick<RegistryStatus, "entries"> {
  sync: Pick<SyncRun, "status" | "phase" | "counts" | "error">;
}

export function progressOf({ entries, sync: { status, phase, counts, error } }: Progress): string {
  const read = `${formatNumber(counts.read)} ${counts.read === 1 ? "entry" : "entries"}`;
  const left = plural(entries.queued, "server");
  if (status === "removing") return `Removing its servers: ${formatNumber(counts.removed)} so far.`;
  if (status === "stopped") return `Stopped after reading ${read}, with ${left} left to check.`;
  if (status === "failed") return `${error} Read ${read} before that.`;
  if (status === "done") {
    const { changed, removed, skipped } = counts;
    return `Read ${read}: ${formatNumber(changed)} new or changed, ${formatNumber(removed)} removed, ${formatNumber(skipped)} skipped.`;
  }
  if (phase !== "reading") return `Listing tools: ${left} left to check.`;
  return error ? `${error} It will be tried again.` : `Reading the registry: ${read} so far.`;
}

export function holdingsOf({ entries: { listed, not_listed, excluded } }: Progress): string {
  const removed = excluded > 0 ? `, ${formatNumber(excluded)} removed by the owner` : "";
  return `${plural(listed, "server")} listed, ${formatNumber(not_listed)} not listed${removed}.`;
}
