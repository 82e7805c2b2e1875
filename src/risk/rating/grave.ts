import { wordSet } from "../../text/strings.ts";
import type { ToolAction } from "./act.ts";
import { BILLING } from "./consequences.ts";
import type { ParsedTool } from "./reading.ts";
import { type Ground, inName, inParameter, Terms } from "./terms.ts";

// Whether a change commits money or is for good. A tool has one category, and can be both or neither.

/** A change to one of these changes what is paid, or to whom. */
const COMMITMENTS =
  new Terms(`payment payout refund payee beneficiary standing_order direct_debit order booking reservation
  payroll bank_account credit_note gift_card dispute_claim accept_dispute billing auto_renewal`);
const PAPERWORK =
  new Terms(`link template note comment report reminder alert webhook notification draft category label tag
  receipt term work sort display tracking layer tab column z ip`);
const SPENDING = /^(?:(?:daily|lifetime)_budget|bid_amount|spend(?:ing)?_(?:cap|limit))$/;
const WALLETS = new Terms("wallet typed_data permit");
const PRICED = /^(?:price|plan|proration|billing|quantity|items$)/;

export function groundOfMoney({ nouns, description, parameters }: ParsedTool, acts: ToolAction[]): Ground | undefined {
  const paying = acts.find(({ category }) => category === "Financial");
  if (paying || PAPERWORK.find(nouns.name)) return paying;
  const isBilled =
    nouns.name.includes("subscription") &&
    (BILLING.test(description) || parameters.some(({ key }) => PRICED.test(key)));
  // A wallet's signature can authorize a transfer.
  const signing = WALLETS.find(nouns.name) ? acts.find(({ verb }) => verb === "sign") : undefined;
  return (
    inName(isBilled ? "subscription" : COMMITMENTS.find(nouns.name)) ??
    signing ??
    inParameter(parameters.find(({ key }) => SPENDING.test(key)))
  );
}

/** Things whose deletion does no lasting harm: they are made again when needed, or only mark something else. */
const PASSING =
  new Terms(`cache console clipboard thought cookie localstorage sessionstorage local_storage session_storage
  highlight selection breakpoint tab watcher reaction assignee issue_link sub_issue`);
const LASTING = new Terms("cluster instance server serverless database group account sheet spreadsheet");
const MERGED = new Terms("pull pr merge_request mr contact customer account record ticket company");
const PUBLISHED = new Terms("package release crate");
const REQUESTING = wordSet("call request send make execute invoke perform");

export function groundOfFinality({ nouns, parameters }: ParsedTool, acts: ToolAction[]): Ground | undefined {
  const destroying = acts.find(({ category }) => category === "Destructive");
  if (destroying) return PASSING.find(nouns.name) && !LASTING.find(nouns.name) ? undefined : destroying;
  const doing = (verb: string, terms: Terms): Ground | undefined =>
    terms.find(nouns.name) ? acts.find((act) => act.verb === verb) : undefined;
  // Whoever chooses the method of a request can choose DELETE.
  const isRequest = acts.length === 0 || acts.some(({ verb }) => REQUESTING.has(verb));
  const method = parameters.find(
    ({ key, isFree }) => isRequest && isFree && /^(?:http_)?method$|^operation(?:_id|_name)?$/.test(key),
  );
  return doing("merge", MERGED) ?? doing("publish", PUBLISHED) ?? inParameter(method);
}
