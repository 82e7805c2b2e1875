import { clip, quote, wordSet } from "../../text/strings.ts";
import { INSPECTING_PRAGMAS, VALUE_PRAGMAS } from "./functions.ts";
import { QueryParser } from "./queries.ts";
import { NotReadOnly } from "./refusal.ts";

const DESCRIBE = wordSet("describe desc");
const EXPLAIN_FLAGS = wordSet("analyze analyse verbose extended partitions");
const SHOW_SOURCES = wordSet("from in .");

/** The grammar of the statements that only read. */
export class StatementParser extends QueryParser {
  /** Throws a `SqlRefusal` unless the tokens are one such statement. */
  statement(): void {
    if (this.take("explain") || (this.dialect === "mysql" && this.takeOneOf(DESCRIBE))) this.explain();
    else if (this.dialect !== "sqlite" && this.take("show")) this.show();
    else if (this.dialect === "sqlite" && this.take("pragma")) this.pragma();
    else this.query();
    if (this.peek().kind !== "end") this.fail();
    this.calls.finish();
  }

  private explain(): void {
    this.take("query", "plan");
    if (this.sees("(") && this.seesName(1) && !/^(with|values|table)$/.test(this.peek(1).key))
      this.inParentheses(() =>
        this.list(() => {
          this.name();
          if (!this.takeKind("word") && !this.takeKind("string")) this.takeKind("number");
        }),
      );
    while (this.takeOneOf(EXPLAIN_FLAGS));
    if (this.take("format", "=")) this.name();
    // A table may be named like a statement, as in DESCRIBE cache.
    if (this.peek(1).kind !== "end") this.refuseOtherStatement();
    if (this.dialect !== "mysql" || this.seesQuery() || this.sees("(")) this.query();
    else this.describeTable();
  }

  private describeTable(): void {
    this.qualifiedName();
    if (this.seesName() || this.peek().kind === "string") this.name();
  }

  /** Every SHOW reads, so its keywords and names need no grammar. Only its filter can hold a call. */
  private show(): void {
    if (this.take("grants", "for")) {
      this.name();
      if (this.take("@")) this.name();
      else if (!this.takeKind("parameter")) this.take("(", ")");
      return;
    }
    this.take("count", "(", "*", ")");
    do this.name();
    while (!this.sees("like") && (this.takeOneOf(SHOW_SOURCES) || this.seesName()));
    if (this.take("like") || this.take("where")) this.expression();
    this.takeLimit();
  }

  private pragma(): void {
    const name = this.qualifiedName().at(-1) ?? "";
    const hasValue = this.sees("(") || this.sees("=");
    if (!INSPECTING_PRAGMAS.has(name) && (hasValue || !VALUE_PRAGMAS.has(name))) {
      const effect = VALUE_PRAGMAS.has(name) ? " with a value, which sets it" : ", which is not known to only read";
      throw new NotReadOnly(`has PRAGMA ${quote(clip(name, 64))}${effect}`);
    }
    const value = () => this.takeKind("number") || this.name();
    if (this.take("=")) value();
    else if (hasValue) this.inParentheses(value);
  }
}
