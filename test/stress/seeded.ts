/** Choices that follow from a text. */
export function seeded(seed) {
  let state = Array.from(seed).reduce((hash, char) => Math.imul(hash, 31) + char.codePointAt(0), 0);
  // A counter, scrambled by MurmurHash3's finalizer.
  const next = () => {
    state = (state + 0x9e3779b9) | 0;
    const once = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
    return ((twice ^ (twice >>> 16)) >>> 0) / 2 ** 32;
  };
  const below = (bound) => Math.floor(next() * bound);
  return { below, happens: (odds) => next() < odds, pick: (list) => list[below(list.length)] };
}
