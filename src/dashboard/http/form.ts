import type { SignedIn } from "../../auth/session.ts";
import { readWithin } from "../../gateway/http/body.ts";
import { isObject } from "../../json/value.ts";
import { withReservation } from "../../memory/reservation.ts";
import { secretsMatch } from "../../security/digest.ts";
import { Rejection } from "../../state/rejection.ts";
import { formatNumber } from "../../text/strings.ts";

const FORM_LIMITS = {
  public: { bytes: 64 * 1024, words: "64 KiB" },
  /** A policy of 1 MiB, with every byte percent-encoded and each line ending doubled. */
  signedIn: { bytes: 8 * 1024 * 1024, words: "8 MiB" },
};
const MAX_FIELDS = 50_000;

export const CSRF_FIELD = "csrf";
export const ACTION_FIELD = "do";
export const SHOWN_FIELD = "shown";

/** What each of a form's fields holds when the page is made. */
export type ShownValues = Record<string, string | number | boolean | null | readonly string[]>;

export function encodeShown(shown: ShownValues): string {
  return JSON.stringify(Object.fromEntries(Object.entries(shown).map(([name, value]) => [name, spelling(value)])));
}

/** Gives one string for a field's value and for what a browser sends for that value, so the two compare. */
function spelling(value: ShownValues[string]): string {
  return [value ?? []].flat().toSorted().join("\n");
}

/** A form's values, or a query's. */
export class FormValues extends URLSearchParams {
  /** Browsers send every line ending as CRLF. */
  text(name: string): string {
    return (this.get(name) ?? "").replaceAll("\r\n", "\n");
  }

  /** Reads a field that holds JSON, for values that a form would alter. Returns undefined if it is not JSON. */
  json(name: string): unknown {
    try {
      return JSON.parse(this.text(name));
    } catch {
      return undefined;
    }
  }

  /**
   * The named values as an operation's input. A blank one is left out although the type has it, because the operation
   * validates its input and then tells the user which value is missing.
   */
  pick<Name extends string>(...names: Name[]): Record<Name, string> {
    return Object.fromEntries(names.map((name) => [name, this.text(name)]).filter(([, value]) => value !== ""));
  }

  /** Drops each field that the user did not change, so that a stale page does not undo someone else's change. */
  changed<Input extends object>(input: Input): Partial<Input> {
    const shown = this.json(SHOWN_FIELD);
    if (!isObject(shown)) return input;
    const changed = Object.entries(input).filter(([name]) => shown[name] !== spelling(this.getAll(name)));
    return Object.fromEntries(changed) as Partial<Input>;
  }
}

/** A page that needs no sign-in has only small forms. */
export async function readForm(request: Request, isPublic: boolean): Promise<FormValues> {
  const { bytes: limit, words } = FORM_LIMITS[isPublic ? "public" : "signedIn"];
  const bytes = await withReservation("", (memory) => readWithin(request, limit, memory));
  if (!bytes) throw new Rejection("too_large", `The form is larger than the limit of ${words}.`);
  checkIsFromHere(request);
  const text = new TextDecoder().decode(bytes);
  if (text.split("&", MAX_FIELDS + 1).length > MAX_FIELDS)
    throw new Rejection("too_large", `The form has more fields than the limit of ${formatNumber(MAX_FIELDS)}.`);
  return new FormValues(text);
}

export async function checkCsrfToken(form: FormValues, { csrfToken }: SignedIn): Promise<void> {
  if (await secretsMatch(form.text(CSRF_FIELD), csrfToken)) return;
  throw new Rejection("forbidden", "This form belongs to an earlier session. Nothing was changed: send it again.");
}

/** Every browser sends one of the two headers with a form. SameSite alone would trust other ports and subdomains. */
export function checkIsFromHere({ headers, url }: Request): void {
  const [site, origin] = [headers.get("sec-fetch-site"), headers.get("origin")];
  if (site === null ? origin === null || origin === new URL(url).origin : site === "same-origin") return;
  throw new Rejection("forbidden", "This form was sent by another site. Nothing was changed.");
}
