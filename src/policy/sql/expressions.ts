import { wordSet } from "../../text/strings.ts";
import type { FunctionCalls } from "./calls.ts";
import { Cursor, RESERVED } from "./cursor.ts";
import type { Dialect } from "./dialect.ts";
import { NotReadOnly } from "./refusal.ts";
import type { Tokenizer } from "./tokens.ts";

const INFIX_WORDS: Record<Dialect, ReadonlySet<string>> = {
  postgres: wordSet("and or in between like ilike escape overlaps"),
  mysql: wordSet("and or in between like rlike regexp escape xor div mod"),
  sqlite: wordSet("and or between like glob regexp match escape"),
};
const PREFIX_OPERATORS = wordSet("not - + ~ ! @ @@ @-@ |/ ||/ !! #");
const NULL_TESTS = wordSet("isnull notnull");
const UNITS = wordSet(`microsecond second minute hour day week month quarter year second_microsecond minute_microsecond
  minute_second hour_microsecond hour_second hour_minute day_microsecond day_second day_minute day_hour year_month`);
const TYPE_WORDS = wordSet("precision varying character char integer int signed unsigned binary array");
const TIME_TYPES = wordSet("date time timestamp");
const BEFORE_ARGUMENT = wordSet("distinct all variadic both leading trailing");
const BETWEEN_ARGUMENTS = wordSet(", from placing using separator : := value");
const JSON_DEFAULTS = wordSet("null absent error");
const JSON_KINDS = wordSet("array object scalar value");
const SEARCH_MODES = wordSet("in natural language boolean mode with query expansion");
const DIRECTIONS = wordSet("asc desc");
const FRAME_UNITS = wordSet("rows range groups");
const FRAME_WORDS = wordSet("preceding following exclude current row group ties no others");

/**
 * The grammar of expressions. It builds no tree and needs no precedence, since all that matters is that each token has
 * a place and each call is checked. It never goes back, so its time is linear.
 */
export abstract class ExpressionParser extends Cursor {
  constructor(
    tokens: Tokenizer,
    dialect: Dialect,
    protected readonly calls: FunctionCalls,
  ) {
    super(tokens, dialect);
  }

  protected abstract seesQuery(): boolean;
  protected abstract query(): void;
  /** What may follow a query's first part: set operations, ORDER BY and LIMIT. */
  protected abstract restOfQuery(): void;

  protected expressions(): void {
    this.list(() => this.expression());
  }

  protected expression(): void {
    do {
      while (this.takePrefix());
      this.operand();
      while (this.takePostfix());
    } while (this.takeInfix());
  }

  private takePrefix(): boolean {
    return this.takeOneOf(PREFIX_OPERATORS) || (this.dialect === "mysql" && this.take("binary"));
  }

  private takeInfix(): boolean {
    if (this.takeKind("operator")) return true;
    if (this.peek().kind !== "word") return false;
    if (this.take("is")) {
      this.take("not");
      this.take("distinct", "from");
      if (this.sees("json") && JSON_KINDS.has(this.peek(1).key)) this.take("json");
      return true;
    }
    const isNegated = this.take("not");
    if (this.take("between", "symmetric") || this.takeOneOf(INFIX_WORDS[this.dialect])) return true;
    if (this.take("similar", "to") || this.take("at", "time", "zone")) return true;
    if (this.take("sounds", "like") || this.take("member", "of")) return true;
    // SQLite also takes a table after IN, and a table may be a function.
    if (this.sees("in", "(")) return this.take("in");
    if (this.take("operator", "(", "pg_catalog", ".")) {
      if (!this.takeKind("operator")) this.fail();
      this.expect(")");
      return true;
    }
    return isNegated && this.fail();
  }

  private takePostfix(): boolean {
    if (this.take("::")) this.type();
    else if (this.take("collate")) this.qualifiedName();
    else if (this.sees("[")) this.brackets();
    else if (this.take(".", "*")) return true;
    else if (this.dialect === "postgres" && this.take(".")) this.calls.field(this.name());
    else return this.takeOneOf(NULL_TESTS) || this.take("not", "null");
    return true;
  }

  private operand(): void {
    if (this.takeKind("number") || this.takeKind("parameter") || this.take("?")) return;
    if (this.takeKind("string")) while (this.takeKind("string"));
    else if (this.sees("(")) this.inParentheses(() => this.group());
    else if (this.take(":")) this.name();
    else if (this.take("%")) this.pythonPlaceholder();
    else if (this.take("case")) this.nested(() => this.caseBody());
    else if (this.sees("next", "value", "for")) throw new NotReadOnly("advances a sequence with NEXT VALUE FOR");
    else if (this.dialect === "mysql" && this.take("interval")) this.nested(() => this.mysqlInterval());
    else if (this.seesTypedLiteral()) this.typedLiteral();
    else if (this.seesName()) this.columnOrCall();
    else this.fail();
  }

  /** `%s` or `%(name)s`. */
  private pythonPlaceholder(): void {
    if (this.sees("(")) this.inParentheses(() => this.name());
    this.expect("s");
  }

  /** What stands in parentheses: a query, or expressions of which the first may turn out to begin a query. */
  private group(): void {
    if (this.seesQuery()) this.query();
    else if (!this.sees(")")) this.expressions();
    this.restOfQuery();
  }

  /** A subscript, a slice or the elements of an array. */
  private brackets(): void {
    this.expect("[");
    this.nested(() => {
      do {
        if (this.sees("[")) this.brackets();
        else if (!this.sees(":") && !this.sees("]")) this.expression();
      } while (this.take(",") || this.take(":"));
    });
    this.expect("]");
  }

  private caseBody(): void {
    if (!this.sees("when")) this.expression();
    do {
      this.expect("when");
      this.expression();
      this.expect("then");
      this.expression();
    } while (this.sees("when"));
    if (this.take("else")) this.expression();
    this.expect("end");
  }

  private mysqlInterval(): void {
    this.expression();
    this.takeOneOf(UNITS);
  }

  /** As in `DATE '2024-01-31'` or `_utf8'text'`. */
  private seesTypedLiteral(): boolean {
    const [{ kind, key }, after] = [this.peek(), this.peek(1)];
    if (kind !== "word" || RESERVED.has(key)) return false;
    if (after.kind === "string" || this.sees("double", "precision")) return true;
    if (this.dialect === "mysql") return TIME_TYPES.has(key) && after.kind === "quoted";
    return TIME_TYPES.has(key) && this.peek(2).key === "time" && /^with(out)?$/.test(after.key);
  }

  private typedLiteral(): void {
    const isInterval = this.sees("interval");
    this.type();
    if (!this.takeKind("string") && !this.takeKind("quoted")) this.fail();
    if (isInterval) this.intervalFields();
  }

  private intervalFields(): void {
    if (this.takeOneOf(UNITS) && this.take("to") && !this.takeOneOf(UNITS)) this.fail();
  }

  protected type(): void {
    if (this.take("interval")) this.intervalFields();
    else this.qualifiedName();
    for (;;) {
      if (this.sees("(")) this.inParentheses(() => this.expressions());
      else if (this.sees("[")) this.brackets();
      else if (this.take("character", "set") || this.take("charset") || this.take("collate")) this.qualifiedName();
      else if (this.take("with", "time") || this.take("without", "time")) this.expect("zone");
      else if (!this.takeOneOf(TYPE_WORDS)) return;
    }
  }

  private columnOrCall(): void {
    const isQuoted = this.peek().kind === "quoted";
    const name = this.qualifiedName();
    if (this.sees("(")) this.call(name, isQuoted);
    else this.calls.column(name);
  }

  /** A call, from the parenthesis after its name. Syntax that looks like one, such as EXISTS and CAST, is read here too. */
  protected call(parts: string[], isQuoted: boolean): void {
    const hasArguments = !this.sees("(", ")");
    this.calls.call(parts, { isQuoted, hasArguments });
    const name = parts.at(-1) ?? "";
    this.inParentheses(() => {
      if (this.seesQuery()) this.query();
      else if (hasArguments && !this.take("*")) this.callArguments(name);
    });
    if (name === "match" && this.take("against"))
      this.inParentheses(() => {
        this.operand();
        while (this.takeOneOf(SEARCH_MODES));
      });
    if (this.take("within", "group")) this.inParentheses(() => this.orderBy());
    if (this.sees("filter", "(") && this.take("filter"))
      this.inParentheses(() => {
        this.expect("where");
        this.expression();
      });
    if (!this.take("ignore", "nulls")) this.take("respect", "nulls");
    if (!this.take("over")) return;
    if (this.sees("(")) this.window();
    else this.name();
  }

  private callArguments(name: string): void {
    do {
      if (this.takeOneOf(BEFORE_ARGUMENT) && this.sees("from")) continue;
      this.expression();
      if (this.take("as") || (this.dialect === "mysql" && name === "convert" && this.take(","))) this.type();
      this.orderBy();
    } while (this.takeArgumentSeparator(name));
    this.restOfQuery();
    this.jsonOptions();
    if (this.take("returning")) this.type();
    this.jsonOptions();
    if (name === "json_table") this.jsonColumns();
  }

  private takeArgumentSeparator(name: string): boolean {
    // Elsewhere := names an argument.
    if (this.dialect === "mysql" && this.sees(":=")) this.fail();
    return this.takeOneOf(BETWEEN_ARGUMENTS) || (/^(substr(ing)?|overlay)$/.test(name) && this.take("for"));
  }

  /** As in `NULL ON EMPTY`. */
  private jsonOptions(): void {
    for (;;) {
      if (this.take("default")) this.expression();
      else if (!this.takeOneOf(JSON_DEFAULTS)) return;
      this.expect("on");
      if (!this.take("empty") && !this.takeOneOf(JSON_DEFAULTS)) this.fail();
    }
  }

  private jsonColumns(): void {
    this.expect("columns");
    this.inParentheses(() => this.list(() => this.jsonColumn()));
  }

  private jsonColumn(): void {
    if (this.take("nested")) {
      this.take("path");
      this.operand();
      this.jsonColumns();
      return;
    }
    this.name();
    if (this.take("for", "ordinality")) return;
    this.type();
    this.take("exists");
    if (this.take("path")) this.operand();
    this.jsonOptions();
  }

  protected orderBy(): void {
    if (this.take("order", "by")) this.list(() => this.sortKey());
  }

  protected sortKey(): void {
    this.expression();
    if (!this.take("using", "<") && !this.take("using", ">")) this.takeOneOf(DIRECTIONS);
    if (!this.take("nulls", "first")) this.take("nulls", "last");
  }

  protected window(): void {
    this.inParentheses(() => {
      if (this.seesName() && !this.sees("partition") && !FRAME_UNITS.has(this.peek().key)) this.name();
      if (this.take("partition", "by")) this.expressions();
      this.orderBy();
      if (!this.takeOneOf(FRAME_UNITS)) return;
      this.take("between");
      // UNBOUNDED and CURRENT are read as columns.
      do {
        this.expression();
        while (this.takeOneOf(FRAME_WORDS));
      } while (this.take("and"));
    });
  }
}
