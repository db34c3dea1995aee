import { canonicalJson } from '../../core/json/canonical-json.ts';
import { recordHash, type Entry } from '../../core/ledger/record.ts';
import { addTerm, BLOCK_RECORDS, FILTER_BYTES, SEARCHABLE } from './block-filter.ts';

export interface Head {
  readonly size: number;
  readonly hash: string | null;
}

export interface Block {
  readonly block: number;
  readonly filter: Buffer;
  earliest: string;
  latest: string;
}

/** Records that are stored in one row. They lie in one block. */
export interface Segment {
  readonly firstIndex: number;
  readonly records: string[];
  readonly block: Block;
}

/** Gives each entry its index and the hash of the record before. `openBlock` is the head's, if begun. */
export function chain(
  head: Head,
  openBlock: Block | undefined,
  entries: readonly Entry[],
): { head: Head; segments: Segment[] } {
  const segments: Segment[] = [];
  let { size, hash } = head;
  let segment: Segment | undefined;
  let previous: Entry | undefined;
  for (const entry of entries) {
    if (!segment || size % BLOCK_RECORDS === 0) {
      const block = (!segment && openBlock) || emptyBlock(size, entry);
      segment = { firstIndex: size, records: [], block };
      segments.push(segment);
      previous = undefined;
    }
    const record = canonicalJson(Object.assign(entry, { index: size++, prev_hash: hash }));
    hash = recordHash(record);
    segment.records.push(record);
    addToBlock(segment.block, entry, previous);
    previous = entry;
  }
  return { head: { size, hash }, segments };
}

function emptyBlock(index: number, { timestamp }: Entry): Block {
  return {
    block: Math.floor(index / BLOCK_RECORDS),
    filter: Buffer.alloc(FILTER_BYTES),
    earliest: timestamp,
    latest: timestamp,
  };
}

function addToBlock(block: Block, entry: Entry, previous: Entry | undefined): void {
  if (entry.timestamp < block.earliest) block.earliest = entry.timestamp;
  if (entry.timestamp > block.latest) block.latest = entry.timestamp;
  for (const field of SEARCHABLE) {
    const value = entry[field];
    if (value && value !== previous?.[field]) addTerm(block.filter, field, value);
  }
}
