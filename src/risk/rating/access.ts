import { wordSet } from "../../text/strings.ts";
import type { ToolAction } from "./act.ts";
import type { ParsedTool } from "./reading.ts";
import { type Ground, inDescription, inName, inParameter, subjectOf, Terms } from "./terms.ts";
import { verbOf } from "./verbs.ts";

// Whether a change is one to credentials, to who may do what, or to a system's defences.

/** These mean the same in a name and in prose. */
const PLAIN =
  new Terms(`password passwd passphrase credential secret api_key apikey access_key private_key public_key ssh_key
  deploy_key gpg_key signing_key encryption_key keypair key_pair api_token access_token auth_token service_account passkey
  permission privilege acl rbac iam sudo sudoer collaborator membership invitation access_control access_policy
  access_rule access_level ownership 2fa mfa totp two-factor two-step two_factor two_step multi-factor basic_auth sso saml
  firewall waf iptables ufw fail2ban selinux security_group security_policy security_rule security_setting network_policy
  allowlist whitelist blocklist blacklist denylist antivirus branch_protection protected_branch audit_log
  cron crontab cronjob scheduled_job scheduled_task dns_record nameserver environment_variable
  forwarding_rule forwarding_address auto-forwarding inbox_rule mail_rule`);
/** In prose these often stand beside the matter: "Share your thoughts", "Add a note to a member". */
const NAMED =
  new Terms(`access auth authentication authorization oauth role member invite share sharing unshare grant revoke
  chmod chown chgrp admin owner delegate guest ban unban kick impersonate
  policy security protection protect unprotect restriction harden tamper encryption quarantine malicious dlp
  group_participant username sign_in filtering_rule vulnerability vuln
  ssl tls https certificate cert ssh vpn dns cors webhook hook keyvault env_var env_variable
  scheduledtask schedule_job schedule_task pipeline_schedule autostart launchd systemd
  mail_filter email_filter gmail_filter message_rule auto_forwarding port_forward public_link make_public`);
/** Beside one of these, a word above is only what the tool is about or works with. */
const BESIDE = new Terms(`scan audit report comment note message post tweet description label tag icon avatar press
  insurance return_policy refund_policy privacy_policy`);

const ADMITS = /^(?:share|invite|grant|revoke)$/;
const JOBS = wordSet("task job");
const KEYS = new Terms("key token");
const ISSUING = wordSet("create generate regenerate rotate reset renew issue add delete remove register import");
const OTHER_KEYS = new Terms(`redis cache kv value hash foreign primary index translation keyboard design nft erc coin
  crypto mint result object storage`);

const PEOPLE = wordSet("user account");
const ENDS_OBJECT = wordSet("to from in into on by with for and status state email");
const ADMITTING = wordSet(`create add register provision activate deactivate enable disable suspend unsuspend reactivate
  block unblock lock unlock delete remove approve`);
const NO_LOGINS = new Terms("crm ledger storage bank manual asset story flow journey agent task issue card");
const LOGIN_PARAMETER = /^(?:new_)?(?:email|password|roles?|role_ids?|username|login|groups?|profile)$/;

const PARAMETER =
  /^(?:new_password|permissions?|acl|is_admin|access_level|share_with|shared_with|ssh_keys?|authorized_keys|cron(?:_expression|_schedule)?)$/;
/** Verbs that may use a credential, and change none. */
const USING = wordSet(
  "login signin logout authenticate connect disconnect click type fill navigate send reply respond rsvp decline",
);

export function groundOfAccess({ nouns, parameters }: ParsedTool, acts: ToolAction[]): Ground | undefined {
  const does = (verbs: Set<string>): boolean => acts.some(({ verb }) => verbs.has(verb));
  const subject = subjectOf(nouns.opening);
  const plain = inName(PLAIN.find(nouns.name));
  const isOrdinary = acts.length > 0 && acts.every(({ verb }) => USING.has(verb));
  if (plain || (isOrdinary && !nouns.name.some((word) => ADMITS.test(word)))) return plain;
  let taken = inParameter(parameters.find(({ key, isNested }) => !isNested && PARAMETER.test(key)));
  if (nouns.name.some((noun) => JOBS.has(noun)))
    taken ??= inParameter(parameters.find(({ key }) => key === "schedule"));
  if (BESIDE.find(nouns.name)) return taken;
  const words = [...nouns.name, ...subject];
  const isAdmitting = does(ADMITTING) || parameters.some(({ key }) => LOGIN_PARAMETER.test(key));
  return (
    inName(NAMED.find(nouns.name)) ??
    inDescription(PLAIN.find(subject)) ??
    acts.find(({ verb }) => ADMITS.test(verb)) ??
    taken ??
    (does(ISSUING) && !OTHER_KEYS.find(words) ? inName(KEYS.find(nouns.name)) : undefined) ??
    (isAdmitting && !NO_LOGINS.find(words)
      ? (inName(personIn(nouns.name)) ?? inDescription(personIn(subject)))
      : undefined)
  );
}

const SHARING = wordSet("share invite");
const CONVERSATIONS = new Terms("channel chat conversation room thread");
/** These give more than a look at one thing or a seat in it, or give it to nobody in particular. */
const BEYOND_SHARING = new Terms("admin owner role public link delegate accept revoke cancel remove delete");
const PERSON_PARAMETER =
  /(?:^|_)(?:emails?|users?|members?|recipients?|invitees?|guests?|usernames?|with)(?:_(?:ids?|names?|address(?:es)?))?$/;

/** Sharing with a named person, or inviting one, gives away no more than a message to that person could. */
export function groundOfSharing({ name, nouns, parameters }: ParsedTool): Ground | undefined {
  if (PLAIN.find(nouns.name) || BEYOND_SHARING.find(nouns.name)) return undefined;
  if (!parameters.some(({ key }) => PERSON_PARAMETER.test(key))) return undefined;
  return inName(
    name.find((word) => SHARING.has(word)) ?? (name.includes("add") ? CONVERSATIONS.find(nouns.name) : undefined),
  );
}

/** A user or an account as the thing acted on, which it is not in "add a user story" or "add a note for a user". */
function personIn(words: string[]): string | undefined {
  const at = words.findIndex((word) => PEOPLE.has(word) || (ENDS_OBJECT.has(word) && word !== "and"));
  const [word = "", next] = [words[at], words[at + 1]];
  return PEOPLE.has(word) && (next === undefined || ENDS_OBJECT.has(next) || verbOf(next)?.isAlsoNoun === false)
    ? word
    : undefined;
}
