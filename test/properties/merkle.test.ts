import { createHash } from 'node:crypto';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { foldSubtrees, Frontier, leafHash, subtreesOf } from '../../services/core/ledger/merkle.ts';
import { consistencyPath, inclusionPath } from '../../services/core/ledger/proof-paths.ts';

fc.configureGlobal({ seed: 4471, numRuns: 200 });

const MAX_SIZE = 600;
const records = Array.from({ length: MAX_SIZE }, (_, at) => `{"é😀":${at}}`);
const sha256 = (...parts) =>
  parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest('hex');
const middle = (start, end) => start + 2 ** ((end - start - 1).toString(2).length - 1);

// The recursive definitions of RFC 6962, section 2.1.
const known = new Map();
function treeHash(start, end) {
  if (end === start) return sha256();
  if (end === start + 1) return sha256(Buffer.of(0), records[start]);
  const name = `${start} ${end}`;
  if (!known.has(name)) {
    const split = middle(start, end);
    known.set(
      name,
      sha256(Buffer.from(`01${treeHash(start, split)}${treeHash(split, end)}`, 'hex')),
    );
  }
  return known.get(name);
}

function auditPath(index, start, end) {
  if (end === start + 1) return [];
  const split = middle(start, end);
  return index < split
    ? [...auditPath(index, start, split), [split, end]]
    : [...auditPath(index, split, end), [start, split]];
}

function subproof(from, start, end, isOldTree) {
  if (from === end) return isOldTree ? [] : [[start, end]];
  const split = middle(start, end);
  return from <= split
    ? [...subproof(from, start, split, isOldTree), [split, end]]
    : [...subproof(from, split, end, false), [start, split]];
}

/** The perfect subtrees of a larger tree that lie wholly in a range. */
function cover([from, to], level = 41, start = 0) {
  const end = start + 2 ** level;
  if (end <= from || start >= to || from === to) return [];
  if (from <= start && end <= to) return [{ level, start }];
  return [start, (start + end) / 2].flatMap((half) => cover([from, to], level - 1, half));
}

const hashOf = ({ level, start }) => treeHash(start, start + 2 ** level);
const sizeUpTo = (max) =>
  fc.oneof(
    fc.integer({ min: 0, max }),
    fc
      .tuple(fc.nat(Math.floor(Math.log2(max))), fc.integer({ min: -1, max: 1 }))
      .map(([level, off]) => 2 ** level + off),
  );
const rangeUpTo = (max) =>
  fc.tuple(sizeUpTo(max), sizeUpTo(max)).map((ends) => ends.toSorted((a, b) => a - b));
// Past 32 bits, where a shift would go wrong.
const anyRange = fc.oneof(rangeUpTo(MAX_SIZE), rangeUpTo(2 ** 40));

test('leaf by leaf, a frontier has each root, and tells of each subtree once', () => {
  const tree = new Frontier();
  const joined = [];
  for (const [size, record] of records.entries()) {
    expect([tree.size, tree.root]).toEqual([size, treeHash(0, size)]);
    tree.add(leafHash(record), 0, (subtree, hash) => joined.push({ ...subtree, hash }));
  }
  const expected = records.flatMap((_, last) =>
    [1, 2, 3, 4, 5, 6, 7, 8, 9]
      .filter((level) => (last + 1) % 2 ** level === 0)
      .map((level) => ({ level, start: last + 1 - 2 ** level })),
  );
  expect(joined).toEqual(expected.map((subtree) => ({ ...subtree, hash: hashOf(subtree) })));
});

test('a frontier resumes at any size, and grows by whole subtrees', () => {
  fc.assert(
    fc.property(rangeUpTo(MAX_SIZE), ([from, to]) => {
      const tree = new Frontier(from, subtreesOf([0, from]).map(hashOf));
      for (const added of subtreesOf([from, to]))
        tree.add(hashOf(added), added.level, (subtree, hash) => expect(hash).toBe(hashOf(subtree)));
      expect([tree.size, tree.root]).toEqual([to, treeHash(0, to)]);
    }),
  );
});

test('subtreesOf gives the largest subtrees of a range', () => {
  fc.assert(fc.property(anyRange, (range) => expect(subtreesOf(range)).toEqual(cover(range))));
});

test('both paths are those of the definitions', () => {
  fc.assert(
    fc.property(anyRange, ([at, size]) => {
      if (at < size) expect(inclusionPath(at, size)).toEqual(auditPath(at, 0, size));
      expect(consistencyPath(at, size)).toEqual(at === 0 ? [] : subproof(at, 0, size, true));
    }),
  );
});

test("the subtrees of each range in a path fold to that range's hash", () => {
  fc.assert(
    fc.property(rangeUpTo(MAX_SIZE), ([at, size]) => {
      fc.pre(at < size);
      for (const range of [...inclusionPath(at, size), ...consistencyPath(at, size)])
        expect(foldSubtrees(subtreesOf(range).map(hashOf))).toBe(treeHash(...range));
    }),
  );
});
