import * as z from "zod";
import { withDeadline } from "../../async/timing.ts";
import { messageOf, quote } from "../../text/strings.ts";
import { Exit, Failure, Misuse } from "../failure.ts";
import type { WranglerConfig } from "../local/worker.ts";
import { linesOf, note } from "../output.ts";
import { askWrangler } from "./wrangler.ts";

const TIMEOUT_MS = 30_000;

const loginSchema = z.object({ accounts: z.array(z.object({ id: z.string(), name: z.string() })) });
const credentialSchema = z.union([z.object({ token: z.string() }), z.object({ key: z.string(), email: z.string() })]);
const replySchema = z.object({
  success: z.boolean(),
  errors: z.array(z.object({ message: z.string() })).nullish(),
  result: z.unknown(),
});

/** The Cloudflare account that wrangler is logged in to. It reads what wrangler has no command for. */
export class Account {
  private constructor(
    readonly id: string,
    private readonly api: string,
    private readonly headers: Record<string, string>,
  ) {}

  /** `target` is the arguments that name the configuration. */
  static async open(config: WranglerConfig, target: string[]): Promise<Account> {
    const { accounts } = await askAboutLogin(["whoami", ...target], loginSchema);
    const [first, second] = accounts;
    const id = process.env.CLOUDFLARE_ACCOUNT_ID || config.account_id || (second ? undefined : first?.id);
    if (!id) {
      const choices = accounts.map((each) => `${each.id} (${quote(each.name)})`).join(", ") || "none";
      throw new Misuse(`Set CLOUDFLARE_ACCOUNT_ID to the account to deploy to. Your login has: ${choices}.`);
    }
    const credential = await askAboutLogin(["auth", "token", ...target], credentialSchema);
    const headers: Record<string, string> =
      "token" in credential
        ? { authorization: `Bearer ${credential.token}` }
        : { "x-auth-key": credential.key, "x-auth-email": credential.email };
    return new Account(id, apiUrl(config), headers);
  }

  /** `path` follows the account's. An unclear answer is an error, since a guess could open an address. */
  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    try {
      const { success, errors, result } = await withDeadline(TIMEOUT_MS, async (signal) => {
        const response = await fetch(`${this.api}/accounts/${this.id}${path}`, { headers: this.headers, signal });
        const reply = replySchema.safeParse(await response.json().catch(() => undefined));
        if (!reply.success) throw new Error(`It answered HTTP ${response.status}, and not as its API does.`);
        return reply.data;
      });
      if (!success) throw new Error(errors?.map(({ message }) => message).join(" "));
      return schema.parse(result);
    } catch (error) {
      const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf((error as Error).cause ?? error);
      throw new Failure(`Could not read ${path} from Cloudflare, so nothing was deployed. ${cause}`, Exit.unreachable);
    }
  }
}

/** What wrangler printed on stdout is never shown, because it may be the token. */
async function askAboutLogin<T>(args: string[], schema: z.ZodType<T>): Promise<T> {
  const { stdout, stderr } = await askWrangler([...args, "--json"]);
  try {
    return schema.parse(JSON.parse(/^\{[\s\S]*\}$/m.exec(stdout)?.[0] ?? ""));
  } catch {
    note(linesOf(stderr));
    throw new Failure(
      "You are not logged in to Cloudflare, or it cannot be reached. Run `npx wrangler login`, or set CLOUDFLARE_API_TOKEN.",
      Exit.unreachable,
    );
  }
}

/** The API that wrangler uses under the same settings. */
function apiUrl({ compliance_region }: WranglerConfig): string {
  const { CLOUDFLARE_API_BASE_URL, CLOUDFLARE_COMPLIANCE_REGION = compliance_region } = process.env;
  const host = CLOUDFLARE_COMPLIANCE_REGION?.startsWith("fedramp") ? "api.fed.cloudflare.com" : "api.cloudflare.com";
  return CLOUDFLARE_API_BASE_URL ?? `https://${host}/client/v4`;
}
