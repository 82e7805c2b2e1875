import { MemorySpent } from "../memory/reservation.ts";
import { SealError } from "../security/sealing.ts";

/** Each code is part of the API, with the HTTP status that it has there. */
export const STATUS_OF = {
  bad_request: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  method_not_allowed: 405,
  conflict: 409,
  revision_mismatch: 412,
  too_large: 413,
  invalid_input: 422,
  invalid_policy: 422,
  limit_reached: 422,
  server_unusable: 422,
  unavailable: 503,
} as const;

export type RejectionCode = keyof typeof STATUS_OF;

/** An operator's request that cannot be carried out, and why. Nothing was changed. */
export class Rejection extends Error {
  constructor(
    readonly code: RejectionCode,
    message: string,
    readonly details?: unknown,
  ) {
    super(message);
  }
}

/** Between objects a rejection travels as a value, since a thrown one loses its class and is logged as a crash. */
export type Result<T> = { value: T } | { rejected: { code: RejectionCode; message: string; details: unknown } };

export async function attempt<T>(work: () => T | Promise<T>): Promise<Result<T>> {
  try {
    return { value: await work() };
  } catch (error) {
    if (!(error instanceof Rejection || error instanceof SealError || error instanceof MemorySpent)) throw error;
    const { code, message, details } = asRejection(error);
    return { rejected: { code, message, details } };
  }
}

export async function unwrap<T>(pending: Promise<Result<T>>): Promise<T> {
  const outcome = await pending;
  if ("value" in outcome) return outcome.value;
  throw new Rejection(outcome.rejected.code, outcome.rejected.message, outcome.rejected.details);
}

export function found<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Rejection("not_found", `There is no ${what}.`);
  return value;
}

/** Pass this to `catch` to turn a `not_found` rejection into undefined. */
export function unlessNotFound(error: unknown): undefined {
  if (error instanceof Rejection && error.code === "not_found") return undefined;
  throw error;
}

/** Pass this to `catch` to turn a fault of the gateway into undefined. */
export function unlessUnavailable(error: unknown): undefined {
  if (asRejection(error).code === "unavailable") return undefined;
  throw error;
}

/** Anything unforeseen is a fault of the gateway. Its details go to the Worker's log. */
export function asRejection(error: unknown): Rejection {
  if (error instanceof Rejection) return error;
  console.error("An operator's request failed:", error);
  const cause =
    error instanceof SealError || error instanceof MemorySpent
      ? error.message
      : "Its storage could not be read or written. A change may have been made: look before you try again.";
  return new Rejection("unavailable", `The gateway is unavailable. ${cause}`);
}
