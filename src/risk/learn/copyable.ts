// Which logged text may be copied into a policy. A policy is shared and kept for longer than the log, and models read it.

import { wordsOf } from "../../policy/argument-kinds.ts";

/** Names that may hold a secret. This is broader than the list by which the log masks values. */
const SECRET_NAME =
  /\b(?:pass(?:word|wd|phrase|code)?|pwd|secret|token|key|pin|otp|totp|mfa|cv[cv]|ssn|tax id|card|auth\w*|cookie|credential|session|sig(?:nature)?|nonce|seed|salt|(?<!(?:country|currency|language|region|status) )code)s?$/;
const FREE_TEXT_NAME =
  /\b(?:body|text|message|msg|content|query|q|search|term|keyword|note|comment|title|subject|description|summary|prompt|question|answer|reason|caption|input|value|data)s?$/;
const LABEL = /^[\p{L}\p{N}#][\p{L}\p{N}_./:+-]{0,39}$/u;
/** Up to five words in lower case, such as `git diff --stat`. */
const PLAIN_COMMAND = /^[a-z]{1,20}(?: (?:-[a-z]{1,3}|(?:--)?[a-z][a-z-]{0,19})){0,4}$/;
/** A word, a few words in camel case, or something as short as `ec2`. */
const WORD = /^(?:.{0,4}|\p{Lu}{1,12}|\p{Ll}{0,20}(?:\p{Lu}\p{Ll}{2,20}){0,3}|\p{Lo}{1,12})$/u;
const TOKEN = /(?=[a-z]*\d)[a-z\d]{16}|[a-z]{32}|[\da-f]{8}-[\da-f]{4}-/i;

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(wordsOf(name));
}

export function isFreeTextName(name: string): boolean {
  return FREE_TEXT_NAME.test(wordsOf(name));
}

/** Such as `eur`, `in_progress` or `us-east-1`. A mix of letters and digits may be a password, and many digits a card. */
export function isLabel(text: string): boolean {
  return LABEL.test(text) && !/(?:\p{N}.*){5}/u.test(text) && text.split(/[_./:+#-]/).every((part) => WORD.test(part));
}

export function isPlainCommand(text: string): boolean {
  return PLAIN_COMMAND.test(text);
}

/** A folder, a host or an address can hold a key, as an unguessable link does. */
export function holdsToken(text: string): boolean {
  return TOKEN.test(text);
}
