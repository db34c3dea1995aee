// The tree of RFC 6962. Hashes are in hex.
import { hash } from 'node:crypto';

/** The leaves from `start` up to, but without, `end`. */
export type Range = readonly [start: number, end: number];

/** The perfect subtree of the 2^level leaves from `start` on. */
export interface Subtree {
  readonly level: number;
  readonly start: number;
}

const pair = Buffer.alloc(65, 1);

export function leafHash(record: string): string {
  return hash('sha256', `\0${record}`);
}

function nodeHash(left: string, right: string): string {
  pair.write(left, 1, 'hex');
  pair.write(right, 33, 'hex');
  return hash('sha256', pair);
}

/** The hash of a range, from those of its subtrees. */
export function foldSubtrees(hashes: readonly string[]): string {
  return hashes.length === 0
    ? hash('sha256', '')
    : hashes.reduceRight((right, left) => nodeHash(left, right));
}

/** The largest subtrees that make up a range, from the left. */
export function subtreesOf([start, end]: Range): Subtree[] {
  const subtrees: Subtree[] = [];
  while (start < end) {
    let level = 0;
    while (start % 2 ** (level + 1) === 0 && start + 2 ** (level + 1) <= end) level++;
    subtrees.push({ level, start });
    start += 2 ** level;
  }
  return subtrees;
}

/** A tree that grows. It keeps only the hashes of its largest subtrees. */
export class Frontier {
  size: number;
  readonly hashes: string[];

  constructor(size = 0, hashes: readonly string[] = []) {
    this.size = size;
    this.hashes = [...hashes];
  }

  get root(): string {
    return foldSubtrees(this.hashes);
  }

  /** Adds a leaf, or a whole subtree. `onJoin` is told of each subtree that this completes. */
  add(added: string, level = 0, onJoin?: (subtree: Subtree, hash: string) => void): void {
    this.size += 2 ** level;
    for (let count = this.size / 2 ** level; count % 2 === 0; count /= 2) {
      added = nodeHash(this.hashes.pop() as string, added);
      level++;
      onJoin?.({ level, start: this.size - 2 ** level }, added);
    }
    this.hashes.push(added);
  }
}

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
