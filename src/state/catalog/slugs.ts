// A slug has no dot, so `.md` or `.json` after it always names a format.
import { keyedHash } from "../../security/digest.ts";
import { fingerprint, partsIn } from "./words.ts";

const MAX_LENGTH = 80;

/** The slug that a name gets unless another has it. Empty for a name with no Latin letter or digit. */
function plainSlug(name: string): string {
  const words = partsIn(name).flatMap((part) => part.match(/[a-z0-9]+/g) ?? []);
  return words.join("-").slice(0, MAX_LENGTH).replace(/-$/, "");
}

/** Finds an unused slug. A suffix starts with two dashes, which no plain slug has, so it cannot block a later name. */
export function freeSlug(name: string, plain: string, fallback: string, isTaken: (slug: string) => boolean): string {
  if (plain && !isTaken(plain)) return plain;
  const marked = `${plain || fallback}--${fingerprint(name)}`;
  let slug = marked;
  for (let count = 2; isTaken(slug); count++) slug = `${marked}-${count}`;
  return slug;
}

/** A valid workspace server name is its own slug. Other names are not split at capitals: GitHub becomes `github`. */
export function plainServerSlug(name: string): string {
  return /^[a-z0-9][a-z0-9_-]{0,62}$/.test(name) ? name : plainSlug(name.toLowerCase());
}

/** No import's slug has a `~`, and the hash keeps `io.a-b/c` from taking the address of `io.a/b-c`. */
export function entrySlug(registry: string, name: string): string {
  return `${plainSlug(name.toLowerCase())}~${keyedHash(registry)(name).slice(0, 12)}`;
}

/** Assigns slugs to new names. If several want the same slug, the name closest to it wins, whatever their order. */
export function slugsFor(names: string[], taken: Iterable<string>): Map<string, string> {
  const used = new Set(taken);
  const claims = names.toSorted().map((name) => {
    const plain = plainSlug(name);
    return { name, plain, oddness: name === plain ? 0 : name.replaceAll("_", "-") === plain ? 1 : 2 };
  });
  const slugs = new Map<string, string>();
  for (const { name, plain } of claims.sort((a, b) => a.oddness - b.oddness)) {
    const slug = freeSlug(name, plain, "tool", (each) => used.has(each));
    used.add(slug);
    slugs.set(name, slug);
  }
  return slugs;
}
