import type { Json } from "../../json/value.ts";
import { invalidParams } from "../../mcp/jsonrpc.ts";
import { fromBase64Url, toBase64Url } from "../../text/bytes.ts";

/** Large, because many clients read only the first page. */
const PAGE_CHARACTERS = 4_000_000;

/** A cursor names the last item of its page, so a list that changes between pages neither skips nor repeats. */
export function pageOf<T>(
  items: T[],
  cursor: Json | undefined,
  { keyOf, sizeOf }: { keyOf(item: T): string; sizeOf(item: T): number },
): { page: T[]; nextCursor: string | undefined } {
  const isFirst = cursor === undefined || cursor === null;
  const key = keyIn(cursor);
  const start = isFirst ? 0 : items.findIndex((item) => keyOf(item).toWellFormed() === key) + 1;
  if (!isFirst && start === 0)
    throw invalidParams("The cursor is not valid, or the list has changed. List again from the start.");

  const page: T[] = [];
  let characters = 0;
  for (const item of items.slice(start)) {
    const [last, size] = [page.at(-1), sizeOf(item)];
    if (last !== undefined && characters + size > PAGE_CHARACTERS)
      return { page, nextCursor: toBase64Url(new TextEncoder().encode(`after ${keyOf(last)}`)) };
    page.push(item);
    characters += size;
  }
  return { page, nextCursor: undefined };
}

function keyIn(cursor: Json | undefined): string | undefined {
  if (typeof cursor !== "string") return undefined;
  try {
    return /^after (.*)$/s.exec(new TextDecoder().decode(fromBase64Url(cursor)))?.[1];
  } catch {
    return undefined;
  }
}
