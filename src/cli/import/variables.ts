import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { decodeFile } from "../../text/decode.ts";
import { normalizeFileText, quote } from "../../text/strings.ts";
import { bareUse, ENVIRONMENT_REFERENCE, FOREIGN_REFERENCE, printable, REFERENCE } from "../../text/variables.ts";
import { isGatewaySecret } from "../gateway-secrets.ts";

const MAX_FILE_BYTES = 1024 * 1024;
const CLIENT_ONLY = "It uses a kind of variable that only its client can fill in.";

/** Says why an entry cannot be used. The message never includes a value, which could be a secret. */
export class UnusableEntry extends Error {}

/** What an entry's variables depend on, apart from the environment. */
export interface VariableScope {
  fileFolder: string;
  projectFolder: string | undefined;
  inputDefaults: Map<string, string>;
  /** Whether the client fills in `$NAME` wherever it stands, as Gemini CLI does. */
  expandsBare: boolean;
}

/**
 * Where a text stands. That decides whether `$NAME` and `%NAME%` in it are variables, since a password may look alike.
 * - `sent`: a URL or a header. The name of a variable must never be saved as a credential.
 * - `env`: the value of a command's environment variable.
 * - `word`: a command, an argument or a path.
 * - `script`: a shell's script. The shell can fill in whatever is left.
 */
export type Place = "sent" | "env" | "word" | "script";

/** Fills in one entry's variables, as its client would. */
export class Variables {
  /** The environment variables and files whose values were taken. */
  readonly used = new Set<string>();
  /** A sentence for each value that the user has yet to give. */
  readonly missing = new Set<string>();

  /** A command's optional setting may be empty. In a URL or a header, an empty variable is a mistake. */
  constructor(
    private readonly scope: VariableScope,
    private readonly allowsEmpty = false,
  ) {}

  /** `own` is the entry's environment, which comes before the user's. */
  expand(text: string, place: Place, own: Record<string, string> = {}): string {
    if (place === "sent" && FOREIGN_REFERENCE.test(text)) throw new UnusableEntry(CLIENT_ONLY);
    return text.replace(REFERENCE, (written: string, ...rest: unknown[]) => {
      const [template, braced, prefixed, dollar, percent] = rest as (string | undefined)[];
      const bare = dollar ?? percent;
      const reference = bare ?? (template ?? braced ?? prefixed ?? "").trim();
      if (bare !== undefined && !this.isVariable(bare, written, text, rest[5] as number, place)) return written;
      if (place === "script" && this.isForShell(reference, own)) return written;
      return this.lookUp(reference, own) ?? written;
    });
  }

  /** The value of an environment variable, if it is set and not empty. */
  optional(variable: string): string | undefined {
    if (isGatewaySecret(variable))
      throw new UnusableEntry(`It would give ${variable}, a secret of the gateway, to its server.`);
    const value = fromEnvironment(variable);
    if (value !== undefined) this.used.add(variable);
    return value;
  }

  /** Resolves a path, with its variables and `~`, from the project's folder. */
  path(text: string, base = this.scope.projectFolder ?? "."): string {
    return resolve(base, withHome(this.expand(text, "word")));
  }

  /** Reads an `envFile`. A project's file may also hold the gateway's secrets, which are left out. */
  envFile(path: string): Record<string, string> {
    const values = Object.entries(parseEnv(this.readFile(this.path(path)) ?? ""));
    return Object.fromEntries(values.filter(([name]) => !isGatewaySecret(name))) as Record<string, string>;
  }

  private isVariable(name: string, written: string, text: string, at: number, place: Place): boolean {
    const { expandsBare } = this.scope;
    if (expandsBare && fromEnvironment(name) !== undefined) return true;
    const { isWhole, isConventional } = bareUse(name, written, text, at);
    if (place === "sent" || expandsBare) return isWhole || isConventional;
    return place === "env" && isWhole && isConventional;
  }

  private isForShell(reference: string, own: Record<string, string>): boolean {
    if (Object.hasOwn(own, reference)) return true;
    const isClients = /^(?:env|input|file):[^-]|^(?:workspace|userHome|pathSeparator|extensionPath)/.test(reference);
    return !isClients && fromEnvironment(/^\w+(?=$|:-)/.exec(reference)?.[0] ?? "") === undefined;
  }

  private lookUp(reference: string, own: Record<string, string>): string | undefined {
    const [, kind, argument = ""] = /^(input|file):(?!-)(.*)$/s.exec(reference) ?? [];
    if (kind === "input") return this.input(argument);
    if (kind === "file") return this.secretIn(argument);
    if (reference === "userHome") return homedir();
    if (reference === "pathSeparator" || reference === "/") return sep;
    if (reference === "extensionPath" || reference === "CLAUDE_PLUGIN_ROOT") return this.scope.fileFolder;
    if (/^(?:workspace(?:Folder|Root|Path|FolderBasename)|CLAUDE_PROJECT_DIR)$/.test(reference)) {
      const folder = this.scope.projectFolder ?? this.lack("a project's folder. Put that in WICKET_PROJECT_FOLDER");
      return folder && (reference.endsWith("Basename") ? basename(folder) : folder);
    }
    const [, name, fallback] = ENVIRONMENT_REFERENCE.exec(reference) ?? [];
    if (!name) throw new UnusableEntry(CLIENT_ONLY);
    if (Object.hasOwn(own, name)) return own[name];
    if (fallback !== undefined) return this.optional(name) ?? this.expand(fallback, "word");
    return this.given(name) ?? this.lack(`the environment variable ${printable(name)}, which is not set`);
  }

  private given(variable: string): string | undefined {
    return this.optional(variable) ?? (this.allowsEmpty && process.env[variable] === "" ? "" : undefined);
  }

  private input(id: string): string | undefined {
    const variable = `WICKET_INPUT_${id.toUpperCase().replace(/\W/g, "_")}`;
    return (
      this.given(variable) ??
      this.scope.inputDefaults.get(id) ??
      this.lack(`${quote(id)}, which its client asks for. Put that in ${variable}`)
    );
  }

  /** Only a file of one value is taken, so that an entry cannot send a whole file of secrets to its server. */
  private secretIn(path: string): string | undefined {
    const value = this.readFile(this.path(path, this.scope.fileFolder))?.trim();
    if (value?.includes("\n") || value?.match(/\w+/g)?.some(isGatewaySecret))
      throw new UnusableEntry(`It would give its server ${quote(path)}, which holds more than a single value.`);
    return value;
  }

  private readFile(path: string): string | undefined {
    try {
      const stats = statSync(path);
      const text = stats.isFile() && stats.size <= MAX_FILE_BYTES && decodeFile(readFileSync(path));
      if (typeof text !== "string") return this.lack(`${path}, which is not a text file of at most 1 MiB`);
      this.used.add(path);
      return normalizeFileText(text);
    } catch (error) {
      return this.lack(`the file ${path}, which cannot be read (${(error as NodeJS.ErrnoException).code})`);
    }
  }

  private lack(what: string): undefined {
    this.missing.add(`It needs ${what}.`);
  }
}

export function withHome(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, homedir);
}

function fromEnvironment(variable: string): string | undefined {
  return (Object.hasOwn(process.env, variable) && process.env[variable]) || undefined;
}
