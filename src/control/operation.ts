import type * as z from "zod";
import { type Reservation, withReservation } from "../memory/reservation.ts";
import type { Effect } from "../policy/effect/effect.ts";
import type { AuditContext } from "../state/audit.ts";
import type { Env } from "../state/env.ts";
import { registryOf } from "../state/registry.ts";
import { found, Rejection } from "../state/rejection.ts";
import { ROLES, type Role } from "../state/workspace/accounts.ts";
import { type Store, storeOf } from "../state/workspace/store.ts";
import { quote } from "../text/strings.ts";
import { validate } from "./inputs.ts";

/** Each role may do all that the earlier ones may. The owner holds the admin token, and has every workspace. */
const RANKS = [...ROLES, "owner"] as const;
export type OperatorRole = (typeof RANKS)[number];

export interface WorkspaceName {
  id: string;
  name: string;
}

export interface SignedInOperator {
  id: string;
  name: string;
  role: Role | "owner";
  /** The owner is in none. */
  groups: string[];
  workspace?: WorkspaceName;
  /** With single sign-on, this lists every workspace that has a member with the operator's email address. */
  memberships?: WorkspaceName[];
  /** The digest of the token that they hold. */
  credential: string;
}

/** The operator who makes a request, and the origin at which they reached the gateway. */
export interface Requester {
  env: Env;
  operator: SignedInOperator;
  origin: string;
  /** Is shown the effect of a change before it is made, and throws to stop it. */
  review?: (effect: Effect) => void | Promise<void>;
  /** Is told the effect of a change once it is made. */
  report?: (effect: Effect) => void;
  /** The operation is one step of another, which works out the effect of the whole. */
  isPartOfChange?: true;
  /** The reservation of the enclosing operation, if this one is a step of another. */
  memory?: Reservation;
}

export interface Context extends Requester {
  act: AuditContext;
  /** Released when the operation ends. */
  memory: Reservation;
}

export interface WorkspaceContext extends Context {
  workspace: WorkspaceName;
  store: Store;
}

export interface OperationDefinition<Schema extends z.ZodObject, Reply, Scope> {
  summary: string;
  /** The lowest role that may do it. */
  role: OperatorRole;
  /** What the audit trail calls it. Every operation that changes something has one. */
  audit?: string;
  input: Schema;
  run(context: Scope, input: z.output<Schema>): Promise<Reply>;
}

/**
 * Something that an operator can do. The API and the dashboard both call `perform`, so neither can skip a check.
 * Without type arguments, this is the type of any operation.
 */
export interface Operation<Input = never, Reply = unknown> {
  summary: string;
  role: OperatorRole;
  audit: string | undefined;
  input: z.ZodObject;
  /** It calls `Requester.review` before it changes anything. */
  hasDryRun?: boolean;
  /**
   * Checks the role, validates the input and runs the operation. Input of an unknown shape, such as a request's body,
   * is given as a function, which is called only once the operator is known to be allowed.
   */
  perform(
    requester: Requester,
    workspace: string | undefined,
    input: Input | ((memory: Reservation) => Promise<unknown>),
  ): Promise<Reply>;
}

export type InputOf<T> = T extends Operation<infer Input> ? Input : never;
export type ReplyOf<T> = T extends Operation<never, infer Reply> ? Reply : never;

/** `Given` with no key that `Input` lacks. TypeScript alone misses a misspelt key in a spread or a variable. */
type Exact<Input, Given> = Given & Input & Record<Exclude<keyof Given, keyof Input>, never>;

/** The input as a function's last argument, which may be left out if nothing in it is required. */
export type InputArgument<Input, Given> =
  Record<never, never> extends Input ? [input?: Exact<Input, Given>] : [input: Exact<Input, Given>];

export function mayAct({ role }: SignedInOperator, needed: OperatorRole): boolean {
  return RANKS.indexOf(role) >= RANKS.indexOf(needed);
}

/** An operation on the gateway as a whole. */
export function gatewayOperation<Schema extends z.ZodObject, Reply>(
  definition: OperationDefinition<Schema, Reply, Context>,
): Operation<z.input<Schema>, Reply> {
  return operation(definition, async () => ({}));
}

export function workspaceOperation<Schema extends z.ZodObject, Reply>(
  definition: OperationDefinition<Schema, Reply, WorkspaceContext>,
): Operation<z.input<Schema>, Reply> {
  return operation(definition, async (requester, name = "") => {
    const workspace = await enter(requester, name);
    return { workspace, store: storeOf(requester.env, workspace.id) };
  });
}

function operation<Schema extends z.ZodObject, Reply, Scope extends { workspace?: WorkspaceName }>(
  { summary, role, audit, input, run }: OperationDefinition<Schema, Reply, Context & Scope>,
  scopeOf: (requester: Requester, workspace: string | undefined) => Promise<Scope>,
): Operation<z.input<Schema>, Reply> {
  const perform = async (requester: Requester, workspace: string | undefined, given: unknown): Promise<Reply> => {
    const { operator } = requester;
    if (!mayAct(operator, role)) {
      const needed = role === "owner" ? "the gateway's admin token" : `the role ${role} or a higher one`;
      throw new Rejection("forbidden", `This needs ${needed}, and your role is ${operator.role}.`);
    }
    const act = { actor: { id: operator.id, name: operator.name }, action: audit ?? "" };
    const scope = await scopeOf(requester, workspace);
    const runWith = async (memory: Reservation): Promise<Reply> =>
      run(
        { ...requester, ...scope, act, memory },
        validate(input, typeof given === "function" ? await given(memory) : given),
      );
    return requester.memory ? runWith(requester.memory) : withReservation(scope.workspace?.id ?? "", runWith);
  };
  return { summary, role, audit, input, perform };
}

/** A member gets the same refusal for every other workspace, so they cannot learn which ones exist. */
async function enter({ env, operator }: Requester, name: string): Promise<WorkspaceName> {
  if (!operator.workspace) return found(await registryOf(env).find(name), `workspace named ${quote(name)}`);
  if (operator.workspace.name === name) return operator.workspace;
  throw new Rejection(
    "forbidden",
    operator.memberships
      ? "You are not a member of that workspace."
      : `Your token is for the workspace ${quote(operator.workspace.name)} only.`,
  );
}

/** Runs an operation as one step of another. It leaves its own audit entry. */
export function within<Input, Reply>(
  context: WorkspaceContext,
  operation: Operation<Input, Reply>,
  input: NoInfer<Input> | (() => Promise<unknown>),
): Promise<Reply> {
  return operation.perform({ ...context, isPartOfChange: true }, context.workspace.name, input);
}
