import { mapStrings } from "../json/stringify.ts";

// Well-known kinds of credential, by their published shapes. Each pattern starts at a fixed marker, and none can fail
// after an unbounded run, so a search takes time linear in the text.

const KINDS: [name: string, pattern: RegExp][] = [
  [
    "private key",
    /-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----)[\s\S]){0,16384}(?:-----END [A-Z0-9 ]{0,50}-----)?/,
  ],
  ["GitHub token", /gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}/],
  ["GitLab token", /gl(?:pat|dt|rt|ptt|oas)-[\w.-]{20,}/],
  ["AWS access key", /(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])/],
  ["AWS secret key", /(?:aws_secret_access_key|AWS_SECRET_ACCESS_KEY|SecretAccessKey)[\\"' :=]{1,8}[A-Za-z0-9/+]{40}/],
  ["Azure storage key", /(?:AccountKey|SharedAccessKey)=[A-Za-z0-9/+]{40,}={0,2}/],
  ["Google key", /AIza[\w-]{35}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{28}/],
  [
    "Slack token",
    /(?:xox[abeoprs]|xapp)-\d[A-Za-z0-9-]{10,}|hooks\.slack\.com\/services\/T\w{5,20}\/B\w{5,20}\/\w{20,}/,
  ],
  ["Stripe key", /[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9/+]{24,}={0,2}/],
  ["Anthropic key", /sk-ant-[\w-]{20,}/],
  ["OpenAI key", /sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}/],
  ["npm token", /npm_[A-Za-z0-9]{36,}/],
  ["PyPI token", /pypi-Ag[\w-]{50,}/],
  ["Hugging Face token", /hf_[A-Za-z0-9]{34,}/],
  ["SendGrid key", /SG\.[\w-]{22}\.[\w-]{43}/],
  ["DigitalOcean token", /do[opr]_v1_[0-9a-f]{64}/],
  ["Shopify token", /shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}/],
  ["Linear key", /lin_api_[A-Za-z0-9]{40}/],
  ["Notion token", /ntn_[A-Za-z0-9]{40,}/],
  ["Vault token", /hv[sb]\.[\w-]{24,}/],
  ["Wicket key", /wk[am]1_[0-9a-f]{112}/],
  ["JSON web token", /(?<![\w-])eyJ[\w-]{8,2048}\.eyJ[\w-]{8,16384}\.[\w-]{10,}/],
  ["password in a URL", /:\/\/[^\s:/@]{0,128}:[^\s/@{}<>$*]{3,256}@/],
];

/** A marker in the middle of a word is chance, as in "task-…", unless an escape such as \n or %3D ends there. */
const AT_A_BOUNDARY = "(?:(?<![A-Za-z0-9])|(?<=\\\\[nrt]|%[0-9A-Fa-f]{2})|(?=[-:]))";
const ANY_KIND = new RegExp(`${AT_A_BOUNDARY}(?:${KINDS.map(([, pattern]) => `(${pattern.source})`).join("|")})`, "g");

const MASK_START = "[redacted";
export const MASK = `${MASK_START}]`;

function kindOf(groups: unknown[]): string {
  return KINDS[groups.findIndex((group) => group !== undefined)]?.[0] ?? "secret";
}

export function maskSecrets(text: string): string {
  return text.replace(ANY_KIND, (match: string, ...groups: unknown[]) =>
    match.startsWith("://") ? `${match.slice(0, match.indexOf(":", 3))}:${MASK}@` : `${MASK_START} ${kindOf(groups)}]`,
  );
}

/** Masks within the strings of a JSON text, at any depth and however they are escaped. */
export function maskSecretsInJson(json: string): string {
  return mapStrings(json, maskSecrets);
}

/** The kind of the first credential within the strings of a JSON text. */
export function findSecretInJson(json: string): string | undefined {
  let kind: string | undefined;
  mapStrings(json, (value) => {
    const [match] = kind === undefined ? value.matchAll(ANY_KIND) : [];
    if (match) kind = kindOf(match.slice(1));
    return value;
  });
  return kind;
}

export function isMasked(text: string): boolean {
  return text.includes(MASK_START);
}
