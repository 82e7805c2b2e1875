// During a deploy, Workers of 0.1.0 still call this object. This file translates their calls.
import type { Permit } from "../../policy/verdict.ts";
import type { AdmissionRequest } from "./admissions.ts";
import type { ApprovalSubject } from "./approvals.ts";
import type { Answer, Caller, ConfigRevision } from "./caller.ts";

export type PreviousCaller = Omit<Caller, "config"> & { stamp: Omit<ConfigRevision, "principal"> };

export interface PreviousRequest extends Pick<AdmissionRequest, "facts"> {
  caller: Caller;
  passage: Pick<AdmissionRequest, "listener" | "timeoutMs" | "waitingFor" | "resumes"> &
    Partial<Pick<Permit, "toolNames" | "after">> &
    Pick<Permit, "charges"> & {
      shadow?: boolean;
      link: string;
      willWait?: boolean;
      approval?: NonNullable<Permit["approval"]> & ApprovalSubject;
    };
}

/** Such a Worker cannot load a policy that reads the principal, so any principal will do. */
export function upgradeCaller({ stamp, ...caller }: PreviousCaller, principal: ConfigRevision["principal"]): Caller {
  return { ...caller, config: { ...stamp, principal } };
}

export function withPreviousNames<T>(answer: Answer<T>): Answer<T> {
  if ("value" in answer) return answer;
  return Object.assign({ rebuff: answer.error, stamp: "config" in answer ? answer.config : undefined }, answer);
}

export function upgradeRequest({ caller, facts, passage }: PreviousRequest): AdmissionRequest {
  const { charges, toolNames, after = [], approval, shadow = false, link, willWait = false, ...rest } = passage;
  const verdict: Permit = {
    outcome: "allowed",
    rule: facts.rule ?? "",
    isShadow: shadow,
    wouldOutcome: facts.would_outcome,
    toolNames: toolNames ?? (rest.resumes ? [facts.tool ?? ""] : []),
    charges,
    after,
    approval: approval && { ...approval, isConditional: approval.isConditional === true },
    prerequisites: [],
    flow: undefined,
    approvers: undefined,
    results: undefined,
    fulfils: [],
    baseline: undefined,
  };
  const subject = approval && { digest: approval.digest, sealedArguments: approval.sealedArguments };
  return { ...rest, caller, facts, verdict, subject, upstreamKey: link, willWait };
}
