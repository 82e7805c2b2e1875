// How configuration files refer to variables.

/** In order: Continue's `${{ … }}`, the usual `${…}`, OpenCode's `{env:…}` and `{file:…}`, `$NAME` and `%NAME%`. */
export const REFERENCE =
  /\$\{\{([^${}]*)\}\}|\$\{((?:[^${}]|\$\{\w+\})*)\}|\{((?:env|file):[^{}]*)\}|\$([A-Za-z_]\w*)|%([A-Z_][A-Z\d_]{2,})%/g;
/** What stands within a reference to the environment: the variable's name, and perhaps a default. */
export const ENVIRONMENT_REFERENCE = /^(?:env[:.]|localEnv:|secrets\.)?([A-Za-z_]\w*)(?::-(.*))?$/s;
/** A shell's `$(command …)` or a template's `{{ name }}`, which Wicket cannot fill in. */
export const FOREIGN_REFERENCE = /\$\([a-z]+ [^()]*\)|(?<!\$)\{\{ *[\w.]+ *\}\}/;

/** A password may look like `$NAME` or `%NAME%`. These are the signs that one at offset `at` is a variable. */
export function bareUse(
  name: string,
  written: string,
  text: string,
  at: number,
): { isWhole: boolean; isConventional: boolean } {
  return {
    isWhole: text.trim().replace(/^(?:bearer|basic|token)\s+/i, "") === written,
    isConventional: /^[A-Z_][A-Z\d_]+$/.test(name) && !/[A-Za-z\d$%]/.test(text[at - 1] ?? ""),
  };
}

/** People paste a token where a variable's name belongs, so a name that looks like a token is cut short. */
export function printable(name: string): string {
  return /(?=[A-Za-z]*\d)(?=[A-Z\d]*[a-z])[A-Za-z\d]{12}/.test(name) ? `${name.slice(0, 4)}…` : name;
}
