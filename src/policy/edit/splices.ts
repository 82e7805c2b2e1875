import type { Collection, SyntaxNode } from "../read/syntax.ts";

interface Splice {
  start: number;
  end: number;
  text: string;
}

/** Collects changes to a text by their offsets in the original, and makes them all in one pass. */
export class Splices {
  private readonly all: Splice[] = [];

  /** `spaceOrComment` is a sticky pattern for what the format ignores between two tokens. */
  constructor(
    private readonly text: string,
    private readonly spaceOrComment: RegExp,
  ) {}

  /** Of several at one offset, the one that was added first comes first. */
  add(start: number, end: number, text: string): void {
    this.all.push({ start, end, text });
  }

  apply(): string {
    const parts: string[] = [];
    let copiedTo = 0;
    for (const { start, end, text } of this.all.sort((a, b) => a.start - b.start)) {
      parts.push(this.text.slice(copiedTo, Math.max(start, copiedTo)), text);
      copiedTo = Math.max(end, copiedTo);
    }
    return parts.join("") + this.text.slice(copiedTo);
  }

  /** In a collection between brackets, removes the children that do not stay, and puts the commas right. */
  keepInFlow({ content: children }: Collection, stays: boolean[], isExtended: boolean): void {
    const lastKept = stays.lastIndexOf(true);
    for (const [index, child] of children.entries()) {
      if (stays[index] && index < lastKept) continue;
      const comma = this.commaAfter(child);
      const needsComma = stays[index] && isExtended;
      const isTrailing = stays[index] && index === children.length - 1;
      if (!stays[index]) this.remove(child, comma);
      if (needsComma && comma === undefined) this.add(child.end, child.end, ",");
      if (!needsComma && !isTrailing && comma !== undefined) this.add(comma, comma + 1, "");
    }
  }

  /** Removes a child, and its whole line if nothing else is on that line. */
  private remove({ keyStart, end }: SyntaxNode, comma: number | undefined): void {
    let start = keyStart;
    while (/[ \t]/.test(this.text.charAt(start - 1))) start--;
    const startsLine = this.text[start - 1] === "\n";
    const next = comma === end ? end + 1 : end;
    if (startsLine && this.text[next] === "\n") this.add(start - 1, end, "");
    // It stands first, so the child after it takes its place.
    else if (startsLine || "[{".includes(this.text.charAt(start - 1)))
      this.add(keyStart, comma === end && this.text[next] === " " ? next + 1 : end, "");
    else this.add(start, end, "");
  }

  private commaAfter({ end }: SyntaxNode): number | undefined {
    let at = end;
    this.spaceOrComment.lastIndex = at;
    while (this.spaceOrComment.test(this.text)) at = this.spaceOrComment.lastIndex;
    return this.text[at] === "," ? at : undefined;
  }
}
