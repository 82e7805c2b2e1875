import { open } from "../json/parse.ts";
import { isObject, type Json } from "../json/value.ts";
import { step, wrongShape } from "./argument.ts";
import { type Condition, type Conjunction, cannotJudge, faultOf, pathText, testsPresence } from "./condition.ts";
import type { Roots } from "./context.ts";
import { NONE } from "./none.ts";
import { type StepBudget, Unjudgeable } from "./step-budget.ts";

export interface Predicate extends Conjunction {
  rule: string;
  onDeny: string | undefined;
  tree: PathNode;
}

/** A predicate's conditions, merged along their paths, so that those under one `*` judge the same element. */
export interface PathNode extends Conjunction {
  path: string[];
  children: Map<string, PathNode>;
  /** Whether it or a node below it has a member of `conditions`, as opposed to `any`. */
  hasConditions: boolean;
}

/** Where the predicate stands, which decides what `*` and an absent argument mean. */
export type Position = "require" | "deny_if" | "approve_if";

/** `unsure` means that an argument was absent and no `exists` speaks of it, or that a person has to judge it. */
type Truth = "holds" | "fails" | "unsure";

/** What a part of the tree says of its `conditions` alone, and of those together with one of its `any`. */
interface Truths {
  all: Truth;
  withOne: Truth;
}

const STEPS_PER_CONDITION = 40;
/** Shared by all leaves, since even an empty map takes 100 bytes. */
const NO_CHILDREN = new Map<string, PathNode>();

export function predicateFrom(rule: string, onDeny: string | undefined, parts: Conjunction): Predicate {
  return { rule, onDeny, ...parts, tree: pathTree(parts) };
}

export function pathTree({ conditions, any }: Conjunction): PathNode {
  const newNode = (path: string[]): PathNode => ({
    path,
    conditions: NONE,
    any: NONE,
    children: NO_CHILDREN,
    hasConditions: false,
  });
  const root = newNode([]);
  const add = (condition: Condition, list: keyof Conjunction): void => {
    let node = root;
    for (const key of condition.path) {
      const child = node.children.get(key) ?? newNode(node.path.concat(key));
      if (node.children === NO_CHILDREN) node.children = new Map();
      node.children.set(key, child);
      node = child;
      node.hasConditions ||= list === "conditions";
    }
    if (node[list] === NONE) node[list] = [condition];
    else node[list].push(condition);
  };
  for (const condition of conditions) add(condition, "conditions");
  for (const condition of any) add(condition, "any");
  return root;
}

/** One predicate, tried on one call. Nothing short-circuits, so that a bad argument refuses the call wherever it is read. */
export class Evaluation {
  /** The first argument that an operator did not accept, where that counts against the call. */
  private blamed: [Condition, Json] | undefined;

  constructor(
    private readonly roots: Roots,
    private readonly position: Position,
    private readonly steps: StepBudget,
  ) {}

  /** Throws `Unjudgeable`. */
  holds({ tree, any }: Predicate): boolean {
    const { all, withOne } = this.evaluate(tree, null);
    const truth = any.length > 0 ? withOne : all;
    return truth === "holds" || (truth === "unsure" && this.position === "approve_if");
  }

  /** After `holds`: what was wrong with an argument, if its operator can tell. */
  get fault(): string | undefined {
    return this.blamed && faultOf(...this.blamed, this.steps);
  }

  private evaluate(node: PathNode, value: Json | undefined): Truths {
    const { conditions, any, children } = node;
    this.steps.spend(STEPS_PER_CONDITION * (conditions.length + any.length + 1));
    let all: Truth = "holds";
    let one: Truth = "fails";
    for (const condition of conditions) all = both(all, this.check(condition, value));
    for (const condition of any) one = either(one, this.check(condition, value));
    for (const [key, child] of children) {
      const below =
        key === "*"
          ? this.evaluateElements(child, value)
          : this.evaluate(child, node.path.length === 0 ? this.roots(key) : step(value, child.path, this.steps));
      all = both(all, below.all);
      one = either(one, below.withOne);
    }
    const absenceIsMeant = value === undefined && conditions.some(testsPresence);
    const settled = (truth: Truth): Truth => (truth === "unsure" && absenceIsMeant ? "fails" : truth);
    return { all: settled(all), withOne: settled(both(all, one)) };
  }

  private check(condition: Condition, value: Json | undefined): Truth {
    const { test, isNegated } = condition;
    const isRequired = this.position === "require";
    if (condition.ifPresent && isRequired && isEmpty(value)) return "holds";
    if (value === undefined)
      return test.holdsIfAbsent === undefined ? "unsure" : test.holdsIfAbsent ? "holds" : "fails";

    const holds = test.holds(value, this.steps);
    if (holds === undefined && !(test.asksIfUnsure && this.position === "approve_if"))
      throw new Unjudgeable(this.whyUnjudged(condition, value));
    if (holds === undefined || (holds !== isRequired && holds === isNegated)) this.blamed ??= [condition, value];
    return holds === undefined ? "unsure" : holds ? "holds" : "fails";
  }

  private whyUnjudged(condition: Condition, value: Json): string {
    const fault = faultOf(condition, value, this.steps);
    if (!fault) return cannotJudge(condition, value);
    const wanted = `${pathText(condition.path)} ${condition.test.describe(200)}`;
    return this.position === "require" ? `${fault}. The policy requires that ${wanted}` : fault;
  }

  private evaluateElements(node: PathNode, parent: Json | undefined): Truths {
    const opened = parent === undefined ? [] : open(parent);
    // The arguments themselves are an object, so `args.*` can only mean each of them.
    const elements = node.path.length === 2 && isObject(opened) ? Object.values(opened) : opened;
    if (this.position === "require" && isEmpty(elements)) return this.withoutElements(node);
    if (!Array.isArray(elements)) throw wrongShape(node.path, parent ?? null, "a list");

    const [all, withOne] = [new Set<Truth>(), new Set<Truth>()];
    for (const element of parent === undefined ? [undefined] : elements) {
      const truths = this.evaluate(node, element ?? undefined);
      all.add(truths.all);
      withOne.add(truths.withOne);
    }
    const summed = (found: Set<Truth>): Truth => {
      if (this.position === "require") return found.size === 1 && found.has("holds") ? "holds" : "fails";
      if (found.has("holds") && parent !== undefined) return "holds";
      return found.has("unsure") ? "unsure" : "fails";
    };
    return { all: node.hasConditions ? summed(all) : "holds", withOne: summed(withOne) };
  }

  /** Under `require`, a list without elements meets only the conditions that have `if_present`. */
  private withoutElements({ conditions, any, children }: PathNode): Truths {
    const below = Array.from(children.values(), (child) => this.withoutElements(child));
    const all = conditions.every(({ ifPresent }) => ifPresent) && below.every((each) => each.all === "holds");
    const one = any.some(({ ifPresent }) => ifPresent) || below.some(({ withOne }) => withOne === "holds");
    return { all: all ? "holds" : "fails", withOne: all && one ? "holds" : "fails" };
  }
}

function both(left: Truth, right: Truth): Truth {
  if (left === "unsure" || right === "unsure") return "unsure";
  return left === "holds" ? right : left;
}

function either(left: Truth, right: Truth): Truth {
  return left === "holds" || right === "fails" ? left : right;
}

function isEmpty(value: Json | (Json | undefined)[] | undefined): boolean {
  if (value === undefined || value === "") return true;
  const opened = Array.isArray(value) ? value : open(value);
  return Array.isArray(opened) ? opened.length === 0 : isObject(opened) && Object.keys(opened).length === 0;
}
