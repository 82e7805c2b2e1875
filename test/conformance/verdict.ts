/**
 * Judges one run. As in the suite, a scenario passes unless one of its checks fails; a warning is a missed SHOULD,
 * and is only shown. `exceptions` maps the scenarios that are expected to fail to the reason.
 */
export function judge({ scored, unscored }, checks, exceptions) {
  const results = scored.map((name) => resultOf(name, checks.get(name)));
  const extras = unscored.map((name) => resultOf(name, checks.get(name)));
  return {
    ok: results.every(({ name, passed }) => passed !== Object.hasOwn(exceptions, name)),
    score: `${results.filter(({ passed }) => passed).length} of ${results.length}`,
    notes: [
      ...results.flatMap((result) => scoredNotes(result, exceptions[result.name])),
      ...extras.flatMap(unscoredNotes),
    ],
  };
}

function resultOf(name, checks = []) {
  const messages = (status) =>
    checks
      .filter((check) => check.status === status)
      .map((check) => `${check.id}: ${check.errorMessage ?? check.description}`);
  const failures = checks.length > 0 ? messages("FAILURE") : ["The suite reported no result."];
  return { name, passed: failures.length === 0, failures, warnings: messages("WARNING") };
}

function scoredNotes({ name, passed, failures, warnings }, exception) {
  if (exception !== undefined) {
    return passed ? [`FAILED ${name}: it passes, so remove it from cross-era.ts`] : [`excepted ${name}: ${exception}`];
  }
  return [...section(`FAILED ${name}`, failures), ...section(`warning ${name}`, warnings)];
}

function unscoredNotes({ name, failures, warnings }) {
  return [...section(`failed, not scored: ${name}`, failures), ...section(`warning, not scored: ${name}`, warnings)];
}

function section(heading, messages) {
  return messages.length > 0 ? [heading, ...messages.map((message) => `  ${message}`)] : [];
}
