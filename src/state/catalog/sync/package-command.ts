// Builds the command that runs a registry's package, for a person to paste. Nothing is quoted, because shells differ in
// how they quote: a word is used only if it is plain in all of them.
//
// The entry's `runtimeHint` and `runtimeArguments` are ignored. They could choose another program or another package, or
// mount the user's disk into a container.
import type { EntryPackage } from "./source.ts";

const PLAIN_WORD = /^[\w./-][\w./:=+@-]{0,199}$/;
const FLAG = /^--?[a-z\d][\w.-]{0,63}$/i;
const VARIABLE = /^[a-z_]\w{0,99}$/i;
const NAME = /^[a-z\d][\w.-]{0,199}$/i;
/** One release, never a range, a tag or a URL. */
const VERSION = /^\d+(?:\.\d+){1,3}(?:[.+-]?[a-z\d]{1,40}(?:[.+-][a-z\d]{1,40}){0,8})?$/i;
const WILDCARD_OR_FILE = /^[\d.]+x(?:\.|$)|\.(?:tgz|tar|gz|whl|zip)$/i;
const PINNED_IMAGE =
  /^[a-z\d][a-z\d./_-]{0,199}(?::(?!latest$)\w[\w.-]{0,127}|(?::\w[\w.-]{0,127})?@sha256:[a-f\d]{64})$/;
const PLACEHOLDER = "VALUE";

interface Input {
  name?: string | undefined;
  value?: string | undefined;
  default?: string | undefined;
  isRequired?: boolean | undefined;
}

export interface Package {
  registryType: string;
  registryBaseUrl?: string | undefined;
  identifier: string;
  version?: string | undefined;
  transport?: { type: string } | undefined;
  packageArguments: (Input & { type?: string | undefined })[];
  environmentVariables: Input[];
}

interface Runner {
  /** Where the program looks by default. A package from elsewhere would be taken for its namesake there. */
  hosts: string[];
  words(identifier: string, version: string, variables: string[]): string[] | false;
}

const RUNNERS = new Map<string, Runner>(
  Object.entries({
    npm: {
      hosts: ["registry.npmjs.org"],
      words: (name, version) =>
        NAME.test(name.replace(/^@[a-z\d][\w.-]{0,99}\//i, "")) &&
        /^\d+\.\d+\.\d+/.test(version) &&
        isRelease(version) && ["npx", "-y", `${name}@${version}`],
    },
    pypi: {
      hosts: ["pypi.org"],
      words: (name, version) => NAME.test(name) && isRelease(version) && ["uvx", `${name}@${version}`],
    },
    nuget: {
      hosts: ["api.nuget.org"],
      words: (name, version) => NAME.test(name) && isRelease(version) && ["dnx", `${name}@${version}`, "--yes", "--"],
    },
    oci: {
      hosts: ["docker.io"],
      words(name, version, variables) {
        const image = /[:@]/.test(name) ? name : `${name}:${version}`;
        const passed = variables.flatMap((variable) => ["-e", variable]);
        return PINNED_IMAGE.test(image) && ["docker", "run", "-i", "--rm", ...passed, image];
      },
    },
  } satisfies Record<string, Runner>),
);

export function describePackage(given: Package): EntryPackage {
  const environment = given.environmentVariables.flatMap(({ name = "", isRequired }) =>
    isRequired && VARIABLE.test(name) ? name : [],
  );
  const { registryType: type, identifier } = given;
  return { type, identifier, command: wordsOf(given, environment)?.join(" ") ?? null, environment };
}

function wordsOf(given: Package, environment: string[]): string[] | undefined {
  const { registryType, registryBaseUrl, identifier, version = "", transport, packageArguments } = given;
  const runner = RUNNERS.get(registryType);
  if (!runner || (transport?.type ?? "stdio") !== "stdio") return undefined;
  if (registryBaseUrl && !runner.hosts.includes(URL.parse(registryBaseUrl)?.host ?? "")) return undefined;
  const start = runner.words(identifier, version, environment);
  const wanted = packageArguments.filter(({ value, isRequired }) => value !== undefined || isRequired);
  if (!start || wanted.some(({ type, name = "" }) => type === "named" && !FLAG.test(name))) return undefined;
  const rest = wanted.flatMap(({ type, name = "", value, default: usual }) => {
    const word = value ?? usual ?? "";
    return [...(type === "named" ? [name] : []), PLAIN_WORD.test(word) ? word : PLACEHOLDER];
  });
  return [...start, ...rest];
}

function isRelease(version: string): boolean {
  return VERSION.test(version) && !WILDCARD_OR_FILE.test(version);
}
