/** How large a file may be once its aliases are expanded. */
export interface FileLimits {
  values: number;
  characters: number;
  /** YAML's blank lines and comments belong to no finished item, so their tokens pile up. */
  lines: number;
  /** As `countRules` counts them. */
  rules: number;
}

/** An edit holds a policy twice, and both must fit in memory. 1 MiB as people write it has 80,000 values. */
export const LIMITS: FileLimits = { values: 200_000, characters: 2_000_000, lines: 200_000, rules: 75_000 };

/** What 0.1.0 accepted. A policy that is in force is read within these, so that an upgrade stops no call. */
export const STORED_LIMITS: FileLimits = {
  values: 600_000,
  characters: 19_200_000,
  lines: Infinity,
  rules: Infinity,
};
