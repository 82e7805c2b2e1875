/** A pattern in which `*` stands for any run of characters. Matching never backtracks. */
export class Glob {
  private readonly head: string;
  private readonly middle: string[];
  private readonly tail: string | undefined;

  constructor(readonly source: string) {
    const parts = source.split("*");
    this.head = parts[0] ?? "";
    this.tail = parts.length > 1 ? parts.at(-1) : undefined;
    this.middle = parts.slice(1, -1);
  }

  matches(text: string): boolean {
    if (this.tail === undefined) return text === this.head;
    if (!text.startsWith(this.head) || !text.endsWith(this.tail)) return false;
    let at = this.head.length;
    for (const part of this.middle) {
      const found = text.indexOf(part, at);
      if (found === -1) return false;
      at = found + part.length;
    }
    return at <= text.length - this.tail.length;
  }
}
