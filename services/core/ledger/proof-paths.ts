// Which parts of the tree a proof is made of. It hashes nothing, so the console's page has it too.

/** The leaves from `start` up to, but without, `end`. */
export type Range = readonly [start: number, end: number];

/** The ranges whose hashes prove that a leaf is in the tree of this size, from the leaf upwards. */
export function inclusionPath(index: number, size: number): Range[] {
  return descend(size, index + 1, ([start, end]) => end - start === 1).siblings;
}

/** The ranges whose hashes prove that one tree is the beginning of another. */
export function consistencyPath(from: number, to: number): Range[] {
  if (from === 0) return [];
  const { reached, siblings } = descend(to, from, ([, end]) => end === from);
  // From the first leaf on, that range is the old tree, whose hash the verifier has.
  return reached[0] === 0 ? siblings : [reached, ...siblings];
}

/** Walks from the root towards the last of the first `count` leaves. */
function descend(
  size: number,
  count: number,
  isThere: (range: Range) => boolean,
): { reached: Range; siblings: Range[] } {
  const siblings: Range[] = [];
  let range: Range = [0, size];
  while (!isThere(range)) {
    const [start, end]: Range = range;
    let width = 1;
    while (width * 2 < end - start) width *= 2;
    const left: Range = [start, start + width];
    const right: Range = [start + width, end];
    range = count <= left[1] ? left : right;
    siblings.unshift(range === left ? right : left);
  }
  return { reached: range, siblings };
}
