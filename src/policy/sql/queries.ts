import { wordSet } from "../../text/strings.ts";
import { ExpressionParser } from "./expressions.ts";
import { NotReadOnly } from "./refusal.ts";

const QUERY_STARTS = wordSet("select with values table");
const SET_OPERATIONS = wordSet("union intersect except");
const QUANTIFIERS = wordSet("all distinct");
const MYSQL_MODIFIERS = wordSet(`all distinct distinctrow high_priority straight_join sql_small_result sql_big_result
  sql_buffer_result sql_cache sql_no_cache sql_calc_found_rows`);
const JOIN_KINDS = wordSet("natural inner cross left right full outer");
const ROW_WORDS = wordSet("row rows");
const INDEX_HINTS = wordSet("use force ignore");
const INDEX_WORDS = wordSet("index key");
/** These go on with the query where an alias without AS could stand. */
const AFTER_COLUMN = wordSet("window offset fetch lock procedure");
const AFTER_TABLE = wordSet(
  ...AFTER_COLUMN,
  ...JOIN_KINDS,
  ...INDEX_HINTS,
  "straight_join tablesample indexed not with lateral",
);
/** PostgreSQL's functions that need no parentheses. */
const BARE_FUNCTION =
  /^(current_(catalog|date|role|schema|time|timestamp|user)|localtime(stamp)?|(session_|system_)?user)$/;

/** How other statements begin. They are refused unread, so this list only decides what the refusal says. */
const OTHER_STATEMENTS = wordSet(`abort alter analyse analyze attach begin binlog cache call change check checkpoint
  checksum close cluster comment commit copy create deallocate declare delete detach discard do drop end exec execute fetch
  flush grant handler import insert install kill listen load lock merge move notify optimize prepare purge reassign refresh
  reindex release rename repair replace reset restart revoke rollback savepoint security set shutdown start stop truncate
  uninstall unlisten unlock update use vacuum xa`);

/** The grammar of SELECT, VALUES and TABLE. */
export class QueryParser extends ExpressionParser {
  protected seesQuery(): boolean {
    return QUERY_STARTS.has(this.peek().key);
  }

  protected query(): void {
    if (this.take("with")) {
      this.take("recursive");
      this.list(() => this.commonTable());
    }
    this.queryTerm();
    this.restOfQuery();
  }

  protected restOfQuery(): void {
    while (this.takeOneOf(SET_OPERATIONS)) {
      this.takeOneOf(QUANTIFIERS);
      this.queryTerm();
    }
    this.orderBy();
    while (this.takeLimit());
  }

  protected takeLimit(): boolean {
    if (this.take("limit")) this.expressions();
    else if (this.take("offset")) {
      this.expression();
      this.takeOneOf(ROW_WORDS);
    } else if (this.take("fetch", "first") || this.take("fetch", "next")) {
      if (!ROW_WORDS.has(this.peek().key)) this.expression();
      if (!this.takeOneOf(ROW_WORDS)) this.fail();
      if (!this.take("with", "ties")) this.expect("only");
    } else return false;
    return true;
  }

  protected refuseOtherStatement(): void {
    const { key } = this.peek();
    if (OTHER_STATEMENTS.has(key))
      throw new NotReadOnly(`has ${/^([aeiox]|u[np])/.test(key) ? "an" : "a"} ${key.toUpperCase()} statement`);
  }

  private commonTable(): void {
    this.name();
    if (this.sees("(")) this.names();
    this.expect("as");
    if (!this.take("materialized")) this.take("not", "materialized");
    this.inParentheses(() => this.query());
    if (this.take("search", "depth", "first", "by") || this.take("search", "breadth", "first", "by")) {
      this.list(() => this.name());
      this.expect("set");
      this.name();
    }
    if (!this.take("cycle")) return;
    this.list(() => this.name());
    if (this.take("restrict")) return;
    for (const keyword of ["set", "using"]) {
      this.expect(keyword);
      this.name();
    }
  }

  private queryTerm(): void {
    this.refuseOtherStatement();
    if (this.sees("(")) this.inParentheses(() => this.query());
    else if (this.take("values")) this.expressions();
    else if (this.take("table")) this.calls.table(this.qualifiedName());
    else this.select();
  }

  private select(): void {
    this.expect("select");
    if (this.take("distinct", "on")) this.inParentheses(() => this.expressions());
    else while (this.takeOneOf(this.dialect === "mysql" ? MYSQL_MODIFIERS : QUANTIFIERS));
    // PostgreSQL needs no columns, as in EXISTS (SELECT FROM t).
    if (!(this.dialect === "postgres" && this.sees("from"))) this.list(() => this.column());
    if (this.take("from")) this.tables();
    if (this.take("where")) this.expression();
    if (this.take("group", "by")) {
      this.take("distinct");
      this.list(() => {
        this.take("grouping", "sets");
        this.sortKey();
      });
      this.take("with", "rollup");
    }
    if (this.take("having")) this.expression();
    if (this.take("window"))
      this.list(() => {
        this.name();
        this.expect("as");
        this.window();
      });
  }

  private column(): void {
    if (this.take("*")) return;
    this.expression();
    if (this.take("as") || this.seesAlias(AFTER_COLUMN) || this.peek().kind === "string") this.name();
  }

  private seesAlias(keywords: ReadonlySet<string>): boolean {
    return this.seesName() && !keywords.has(this.peek().key);
  }

  private tables(): void {
    do {
      this.table();
      for (;;) {
        if (this.take("on")) this.expression();
        else if (this.take("using")) this.names();
        else break;
      }
    } while (this.take(",") || this.takeJoin());
  }

  private takeJoin(): boolean {
    if (!JOIN_KINDS.has(this.peek().key)) return this.take("join") || this.take("straight_join");
    while (this.takeOneOf(JOIN_KINDS));
    this.expect("join");
    return true;
  }

  private table(): void {
    if (!this.take("lateral") && this.dialect === "postgres") this.take("only");
    if (this.sees("(")) {
      this.inParentheses(() => {
        if (this.seesQuery()) this.query();
        else this.tables();
        this.restOfQuery();
      });
      this.tableAlias();
      return;
    }
    const isQuoted = this.peek().kind === "quoted";
    const parts = this.qualifiedName();
    const name = parts.at(-1) ?? "";
    const isCall = this.sees("(");
    if (isCall) this.call(parts, isQuoted);
    else this.calls.table(parts);
    this.take("with", "ordinality");
    if (this.sees("partition", "(") && this.take("partition")) this.names();
    const { alias, columns } = this.tableAlias();
    // Without an alias a function goes by its own name, but these three go by another.
    if (isCall && alias === undefined && /^(cast|trim|extract)$/.test(name)) this.fail();
    // JSON_TABLE always gives rows, never single values, so a name after its alias is one of its columns.
    const isFunction = isCall ? name !== "json_table" : !isQuoted && parts.length === 1 && BARE_FUNCTION.test(name);
    if (isFunction) this.calls.functionInFrom(name, alias ?? name, columns);
    this.tableHints();
  }

  private tableAlias(): { alias?: string; columns: string[] } {
    const columns: string[] = [];
    if (!this.take("as") && !this.seesAlias(AFTER_TABLE)) return { columns };
    const alias = this.sees("(") ? undefined : this.name();
    if (this.sees("("))
      this.inParentheses(() =>
        this.list(() => {
          columns.push(this.name());
          if (this.seesName()) this.type();
        }),
      );
    return { alias, columns };
  }

  private tableHints(): void {
    if (this.take("indexed", "by")) this.name();
    this.take("not", "indexed");
    if (this.take("tablesample")) {
      this.call(this.qualifiedName(), false);
      if (this.take("repeatable")) this.inParentheses(() => this.expression());
    }
    while (this.takeOneOf(INDEX_HINTS)) {
      if (!this.takeOneOf(INDEX_WORDS)) this.fail();
      if (!this.take("for", "join") && !this.take("for", "order", "by")) this.take("for", "group", "by");
      if (!this.take("(", ")")) this.names();
    }
  }

  private names(): void {
    this.inParentheses(() => this.list(() => this.name()));
  }
}
