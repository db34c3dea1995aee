import { sql } from 'kysely';
import { canonicalJson } from '../../core/json/canonical-json.ts';
import type { LedgerRecord } from '../../core/ledger/record.ts';
import type { Database, Sql } from '../../core/store/database.ts';
import { bitsOf, BLOCK_RECORDS, type Searchable } from './block-filter.ts';

const MAX_BLOCKS_PER_QUERY = 64;

export interface Search {
  readonly equals: Partial<Record<Searchable, string>>;
  readonly from?: Date;
  readonly to?: Date;
  readonly order: 'asc' | 'desc';
  /** Only records beyond this index, in the direction of `order`. */
  readonly after?: number;
  readonly limit: number;
}

type Term = [field: Searchable, value: string];

export async function searchLedger(database: Database, search: Search): Promise<LedgerRecord[]> {
  const terms = Object.entries(search.equals).filter(([, value]) => value !== undefined) as Term[];
  const step = search.order === 'asc' ? 1 : -1;
  // The last block fills while it is read. Going on to the next would pass over what came in between.
  const { size } = await database.run((db) =>
    db.selectFrom('ledger_head').select('size').executeTakeFirstOrThrow(),
  );
  const found: LedgerRecord[] = [];
  let start = search.after === undefined ? undefined : Math.floor(search.after / BLOCK_RECORDS);
  // Few blocks at first, as most searches end in them.
  for (
    let count = 2;
    found.length < search.limit;
    count = Math.min(count * 4, MAX_BLOCKS_PER_QUERY)
  ) {
    const { blocks, records } = await database.run(async (db) => {
      const candidates = await candidateBlocks(db, search, terms, start, count);
      return { blocks: candidates, records: await readBlocks(db, candidates, terms) };
    });
    const matching = records.filter(
      (record) => record.index < Number(size) && matches(record, search, terms),
    );
    found.push(...matching.toSorted((a, b) => (a.index - b.index) * step));
    if (blocks.length < count) break;
    start = (blocks.at(-1) as number) + step;
  }
  return found.slice(0, search.limit);
}

/** The newest record with these values. */
export async function findRecord(
  database: Database,
  equals: Search['equals'],
): Promise<LedgerRecord | undefined> {
  const [record] = await searchLedger(database, { equals, order: 'desc', limit: 1 });
  return record;
}

async function candidateBlocks(
  db: Sql,
  { from, to, order }: Search,
  terms: readonly Term[],
  start: number | undefined,
  count: number,
): Promise<number[]> {
  let query = db.selectFrom('ledger_blocks').select('block').orderBy('block', order).limit(count);
  if (start !== undefined) query = query.where('block', order === 'asc' ? '>=' : '<=', start);
  if (from) query = query.where('latest', '>=', from);
  if (to) query = query.where('earliest', '<=', to);
  for (const bit of terms.flatMap(([field, value]) => bitsOf(field, value))) {
    query = query.where(sql<boolean>`get_bit(filter, ${sql.lit(bit)}) > 0`);
  }
  return (await query.execute()).map(({ block }) => Number(block));
}

/** A record's text is canonical, so Postgres can pass over the lines that lack a term. */
async function readBlocks(
  db: Sql,
  blocks: readonly number[],
  terms: readonly Term[],
): Promise<LedgerRecord[]> {
  const hasTerms = terms.map(
    ([field, value]) => sql`strpos(line, ${`"${field}":${canonicalJson(value)}`}) > 0`,
  );
  const size = sql.lit(BLOCK_RECORDS);
  const { rows } = await sql<{ line: string }>`
    select line
    from unnest(${blocks}::bigint[]) as block,
      lateral (
        select records from ledger_segments
        where first_index >= block * ${size} and first_index < (block + 1) * ${size}
        offset 0) as segment,
      string_to_table(records, E'\\n') as line
    where ${sql.join([sql`true`, ...hasTerms], sql` and `)}`.execute(db);
  return rows.map(({ line }) => JSON.parse(line) as LedgerRecord);
}

function matches(
  record: LedgerRecord,
  { from, to, order, after }: Search,
  terms: readonly Term[],
): boolean {
  const time = new Date(record.timestamp);
  return (
    terms.every(([field, value]) => record[field] === value) &&
    (after === undefined || (order === 'asc' ? record.index > after : record.index < after)) &&
    (!from || time >= from) &&
    (!to || time <= to)
  );
}
