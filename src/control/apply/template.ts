// A server's URL and headers as a file gives them, with variables in place of secrets.

import { Invalid } from "../../policy/read/readers.ts";
import { MASK } from "../../security/credential-mask.ts";
import type { ServerAddress } from "../../state/workspace/applier.ts";
import { bareUse, ENVIRONMENT_REFERENCE, FOREIGN_REFERENCE, printable, REFERENCE } from "../../text/variables.ts";

const VARIABLE = /\$\{(\w+)\}/g;
const ORIGIN = /^(?:\w+:\/\/)?[^/?#]*/;
const ONLY_ENVIRONMENT = "Only environment variables are filled in. Write one as $" + "{NAME}.";

/** Brings every way of naming a variable to one form. No message repeats the text, which may be a secret. */
export function readTemplate(text: string): string | Invalid {
  let fault = FOREIGN_REFERENCE.test(text) ? ONLY_ENVIRONMENT : undefined;
  const template = text.replace(REFERENCE, (written: string, ...rest: unknown[]) => {
    const [doubled, braced, prefixed, dollar, percent] = rest as (string | undefined)[];
    const bare = dollar ?? percent;
    if (bare !== undefined && !Object.values(bareUse(bare, written, text, rest[5] as number)).includes(true))
      return written;
    const [, name, fallback] = ENVIRONMENT_REFERENCE.exec(bare ?? (doubled ?? braced ?? prefixed ?? "").trim()) ?? [];
    if (name === undefined) fault = ONLY_ENVIRONMENT;
    else if (fallback !== undefined)
      fault = `${printable(name)} has a default, which would hide that it is not set. Take it out.`;
    else if (printable(name) !== name)
      fault = `${printable(name)} looks like a secret, and not like a variable's name.`;
    return `\${${name}}`;
  });
  if (template.replace(VARIABLE, "").includes("${")) fault ??= "A variable lacks its closing brace.";
  return fault ? new Invalid(fault) : template;
}

export function variablesIn(...templates: string[]): string[] {
  return [...new Set(templates.flatMap((text) => Array.from(text.matchAll(VARIABLE), ([, name = ""]) => name)))];
}

export function variablesOf({ url, headers }: ServerAddress): string[] {
  return variablesIn(url, ...Object.values(headers));
}

/** The variables whose values are never shown: all but those in the origin. */
export function secretsOf({ url, headers }: ServerAddress): string[] {
  return variablesIn(url.slice(originIn(url).length), ...Object.values(headers));
}

export function fill(template: string, valueFor: (variable: string) => string): string {
  return template.replace(VARIABLE, (_, name: string) => valueFor(name));
}

/** The scheme, host and port, which may name variables. */
export function originIn(url: string): string {
  return ORIGIN.exec(url)?.[0] ?? "";
}

/** Masks the variables in the path and the query, whatever their values look like. Those in the origin stay. */
export function withMaskedVariables(url: string): string {
  const origin = originIn(url);
  return origin + fill(url.slice(origin.length), () => MASK);
}
