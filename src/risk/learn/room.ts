const BYTES_PER_TEXT = 80;

/** The memory that is left for what is kept of arguments. Agents choose those, so there is no other bound on it. */
export class Room {
  isSpent = false;

  constructor(private bytesLeft: number) {}

  take(bytes: number): boolean {
    this.isSpent ||= bytes > this.bytesLeft;
    this.bytesLeft -= bytes;
    return !this.isSpent;
  }

  /** A copy, since a slice would keep all of a call's arguments in memory. Undefined if there is no room. */
  keep(text: string, extraBytes = 0): string | undefined {
    return this.take(BYTES_PER_TEXT + 2 * text.length + extraBytes) ? structuredClone(text) : undefined;
  }
}
