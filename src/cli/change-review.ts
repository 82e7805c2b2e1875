// Shows what a command does to agents' access: before, where that widens or empties it, and afterwards.
import type { DryRunReply } from "../api/dry-run.ts";
import type { Effect } from "../policy/effect/effect.ts";
import { type ConfirmOptions, confirm } from "./confirm.ts";
import { Failure } from "./failure.ts";
import { note, type OutputOptions, print, show } from "./output.ts";

/** Ends a command that was given `--dry-run`, with success. */
export class DryRunEnded extends Error {}

export class ChangeReview {
  private effect: Effect | undefined;

  constructor(private readonly options: ConfirmOptions & OutputOptions) {}

  /** Makes a change with `send`. `hasNoReply` says that only a dry run can tell its effect. */
  async make<Reply>(
    send: (isDryRun: boolean) => Promise<Reply>,
    hasDryRuns: () => Promise<boolean>,
    hasNoReply: boolean,
  ): Promise<Reply> {
    const { dryRun, yes } = this.options;
    const asks = process.stdin.isTTY && !yes;
    const previews = (dryRun || asks || hasNoReply) && (await hasDryRuns());
    if (!previews && (dryRun || asks))
      throw new Failure(
        "This gateway runs Wicket 0.1.0, which cannot show a change beforehand, so nothing was changed. Upgrade it, or make the change with --yes and without --dry-run.",
      );
    if (previews) {
      const foreseen = (await send(true)) as Partial<DryRunReply> | undefined;
      if (!foreseen?.effect) throw new Failure("The gateway ignored the dry run, and has made the change.");
      this.effect = foreseen.effect;
      if (dryRun) {
        show(this.options, foreseen, () => ["Nothing was saved. Once it is:", ...effectLines(this.effect)]);
        throw new DryRunEnded();
      }
      if (asks && this.effect.needs_review) {
        note(["Once this is saved:", ...effectLines(this.effect)]);
        await confirm(this.options, "Save it?");
      }
    }
    const reply = await send(false);
    this.effect = (reply as Partial<DryRunReply> | undefined)?.effect ?? this.effect;
    return reply;
  }

  /** Under `--json` the reply has it. */
  report(): void {
    if (this.effect && !this.options.json) print(effectLines(this.effect));
  }
}

export function effectLines(effect: Effect | null | undefined): string[] {
  const hint = effect?.lacks_rules ? ["To give them rules: wicket policy recommend --apply"] : [];
  return [...(effect?.summary ?? []), ...hint].map((sentence) => `  ${sentence}`);
}
