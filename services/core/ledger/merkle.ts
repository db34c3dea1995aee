// The tree of RFC 6962. Hashes are in hex.
import { hash } from 'node:crypto';
import type { Range } from './proof-paths.ts';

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
