// A Bloom filter for each block of records stands in for indexes on the records themselves, which
// would cost about half as much as the whole decision. A filter says "maybe here" or "not here".
import { crc32 } from 'node:zlib';

export const BLOCK_RECORDS = 256;
/** About 15 bits for each of up to 1,024 terms, and small enough to stay inside its row. */
export const FILTER_BYTES = 1920;
const BITS_PER_TERM = 6;

export const SEARCHABLE = [
  'id',
  'requestId',
  'outcomeId',
  'resource',
  'principal',
  'tenant',
  'kind',
  'gate',
  'decision',
] as const;
export type Searchable = (typeof SEARCHABLE)[number];

/** The bits that a field's value sets, numbered as Postgres's `get_bit` numbers them. */
export function bitsOf(field: Searchable, value: string): number[] {
  let state = crc32(`${field}=${value}`);
  const bits: number[] = [];
  while (bits.length < BITS_PER_TERM) {
    state = Math.imul(state ^ (state >>> 15), 0x9e3779b1) + 1;
    bits.push((state >>> 8) % (FILTER_BYTES * 8));
  }
  return bits;
}

export function addTerm(filter: Buffer, field: Searchable, value: string): void {
  for (const bit of bitsOf(field, value))
    filter[bit >> 3] = (filter[bit >> 3] as number) | (1 << (bit & 7));
}
