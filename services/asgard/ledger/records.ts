import { sql } from 'kysely';
import type { Sql } from '../../core/store/database.ts';

/** The exact text of the records from `start` up to `end`. */
export async function readRange(db: Sql, start: number, end: number): Promise<string[]> {
  const { rows } = await sql<{ first_index: string; records: string }>`
    select first_index, records from ledger_segments
    where first_index < ${end}
      and first_index >= (select coalesce(max(first_index), 0) from ledger_segments where first_index <= ${start})
    order by first_index`.execute(db);
  const first = Number(rows[0]?.first_index ?? 0);
  return rows.flatMap(({ records }) => records.split('\n')).slice(start - first, end - first);
}

/** The same for records that lie here and there, in no order. Postgres drops the lines in between. */
export async function readScattered(db: Sql, indexes: readonly number[]): Promise<string[]> {
  const { rows } = await sql<{ line: string }>`
    select line
    from (
        select first_index, array_agg(wanted - first_index + 1) as positions
        from unnest(${indexes}::bigint[]) as wanted,
          lateral (select max(first_index) as first_index from ledger_segments where first_index <= wanted) as found
        group by first_index) as places,
      lateral (select records from ledger_segments where first_index = places.first_index offset 0) as segment,
      string_to_table(records, E'\\n') with ordinality as lines (line, position)
    where position = any (positions)`.execute(db);
  return rows.map(({ line }) => line);
}

export async function ledgerSize(db: Sql): Promise<number> {
  return Number((await db.selectFrom('ledger_head').select('size').executeTakeFirstOrThrow()).size);
}
