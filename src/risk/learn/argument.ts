import { isCut } from "../../json/cut-text.ts";
import { foldCase, isObject, type Json, type JsonObject } from "../../json/value.ts";
import type { Scalar } from "../../policy/operators/value-set.ts";
import { isMasked } from "../../policy/secrets.ts";
import type { StepBudget } from "../../policy/step-budget.ts";
import { holdsToken } from "./copyable.ts";
import type { Room } from "./room.ts";
import { Values } from "./values.ts";

const MAX_DEPTH = 5;
const MAX_MEMBERS = 100;
const BYTES_PER_ARGUMENT = 1500;
const STEPS_PER_VALUE = 150;

/** The call whose arguments are being added. */
interface AddedCall {
  index: number;
  /** What a masked value stands for. */
  loss: string;
  room: Room;
  steps: StepBudget;
}

/** A key that a condition's path can name. One of digits alone would be read as an index. */
export function isPlainKey(key: string): boolean {
  return /^[a-z_$@][\w$@-]{0,63}$/i.test(key) && key !== "__proto__" && !holdsToken(key);
}

/** All that the calls of one tool had at one path of their arguments. */
export class Argument {
  /** The calls that had something here. */
  calls = 0;
  /** How often it was there and not null or empty. In a list, that is once for each item. */
  filled = 0;
  /** Why no condition here or below is sure to pass every call. */
  doubt: string | undefined;
  readonly shapes = { scalar: false, list: false, object: false };
  values: Values | undefined;
  /** By their keys without case, since a condition refuses a call whose key differs from its own only in case. */
  members: Map<string, Argument> | undefined;
  /** False if some key is not among `members`. */
  hasAllMembers = true;
  items: Argument | undefined;
  itemCount = 0;
  private lastCall = -1;

  constructor(
    readonly key: string,
    private readonly depth = 0,
  ) {}

  add(value: Json | undefined, call: AddedCall): void {
    call.steps.spend(STEPS_PER_VALUE);
    if (value === null || value === undefined) return;
    const isFilled = this.addByShape(value, call);
    if (!isFilled) return;
    this.filled++;
    if (this.lastCall !== call.index) this.calls++;
    this.lastCall = call.index;
  }

  private addByShape(value: NonNullable<Json>, call: AddedCall): boolean {
    if (Array.isArray(value)) {
      this.shapes.list = true;
      this.items ??= this.below("*", call.room);
      this.itemCount += value.length;
      for (const item of value) this.items?.add(item, call);
      return value.length > 0;
    }
    if (isObject(value)) {
      this.shapes.object = true;
      return this.addMembers(value, call);
    }
    this.shapes.scalar = true;
    if (value === "") return false;
    if (typeof value === "string" && (isMasked(value) || isCut(value))) this.doubt ??= call.loss;
    if (this.doubt) return true;
    this.values ??= new Values();
    this.values.add(value as Scalar, call.room, call.steps);
    return true;
  }

  private addMembers(object: JsonObject, call: AddedCall): boolean {
    const keys = Object.keys(object);
    this.members ??= new Map();
    for (const key of keys) {
      if (isMasked(key) || isCut(key)) this.doubt ??= "the log lacks some of its keys";
      if (key === "__proto__") this.doubt ??= "it had a key that no condition accepts";
      const member = this.members.get(foldCase(key)) ?? this.newMember(this.members, key, call.room);
      if (member && member.key !== key) member.doubt ??= "its name came in different spellings";
      member?.add(object[key], call);
    }
    return keys.length > 0;
  }

  /** A key that is not plain gets a member too, in case it is another spelling of one that is. */
  private newMember(members: Map<string, Argument>, key: string, room: Room): Argument | undefined {
    const kept = members.size < MAX_MEMBERS ? room.keep(key, 2 * key.length) : undefined;
    const member = kept === undefined ? undefined : this.below(kept, room);
    if (member) members.set(foldCase(member.key), member);
    else this.hasAllMembers = false;
    return member;
  }

  private below(key: string, room: Room): Argument | undefined {
    return this.depth < MAX_DEPTH && room.take(BYTES_PER_ARGUMENT) ? new Argument(key, this.depth + 1) : undefined;
  }
}
