import { expect, test } from "vitest";
import { inGroups } from "../../src/text/groups.ts";

test.each([
  [[], []],
  [[0], [[0]]],
  [
    [2, 3, 1],
    [[2, 3], [1]],
  ],
  [
    [9, 1, 9, 0],
    [[9], [1], [9], [0]],
  ],
])("the sizes %j make the groups %j under a limit of 5", (sizes, groups) => {
  expect(inGroups(sizes, 5, (size) => size)).toEqual(groups);
});
