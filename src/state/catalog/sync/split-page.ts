// A page of a registry is never held whole. One huge entry would otherwise hide the others, and the next cursor with them.

/** Twice what the official registry lets a publisher submit. */
export const MAX_ENTRY_LENGTH = 256 * 1024;
/** The page is at depth 1, and its list of servers at 2. */
const ENTRY_DEPTH = 3;

/** Cuts the objects out of the lists in a JSON object, as its text arrives. It checks no syntax. */
export class PageSplitter {
  /** The page so far, with 0 in place of each entry. */
  frame = "";
  private entry = "";
  private depth = 0;
  private isInList = false;
  private isInString = false;
  private isEscaped = false;

  /** Yields each entry that ends in this text. One that is too long is cut just past `MAX_ENTRY_LENGTH`. */
  *feed(text: string): Generator<string> {
    let from = 0;
    for (let at = 0; at < text.length; at++) {
      const mark = text[at];
      if (this.isEscaped) this.isEscaped = false;
      else if (mark === '"') this.isInString = !this.isInString;
      else if (this.isInString) this.isEscaped = mark === "\\";
      else if (mark === "{" || mark === "[") {
        if (++this.depth === ENTRY_DEPTH - 1) this.isInList = mark === "[";
        if (this.depth !== ENTRY_DEPTH || !this.isInList) continue;
        this.frame += `${text.slice(from, at)}0`;
        from = at;
      } else if ((mark === "}" || mark === "]") && this.depth-- === ENTRY_DEPTH && this.isInList) {
        this.keep(text.slice(from, at + 1));
        from = at + 1;
        yield this.entry;
        this.entry = "";
      }
    }
    if (this.isInList && this.depth >= ENTRY_DEPTH) this.keep(text.slice(from));
    else this.frame += text.slice(from);
  }

  private keep(piece: string): void {
    this.entry += piece.slice(0, MAX_ENTRY_LENGTH + 1 - this.entry.length);
  }
}
