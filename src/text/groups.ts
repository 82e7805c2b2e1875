/** Cuts a list, in order, into groups whose sizes add up to at most `limit`. A larger item gets a group of its own. */
export function inGroups<Item>(items: Iterable<Item>, limit: number, sizeOf: (item: Item) => number): Item[][] {
  const groups: Item[][] = [];
  let room = -1;
  for (const item of items) {
    const size = sizeOf(item);
    if (size > room) {
      groups.push([]);
      room = limit;
    }
    groups.at(-1)?.push(item);
    room -= size;
  }
  return groups;
}
