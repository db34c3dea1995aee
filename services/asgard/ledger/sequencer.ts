import { sql } from 'kysely';
import type { Entry } from '../../core/ledger/record.ts';
import type { Database, Sql } from '../../core/store/database.ts';
import { sharedRuns } from '../../core/store/group-commit.ts';
import { BLOCK_RECORDS } from './block-filter.ts';
import { chain, type Block } from './chain.ts';

/** Bounds one transaction: a batch holds up to 512 entries, and usually a few. */
const BATCHES_PER_PASS = 128;
const MAX_WAITING_READERS = 1024;

/** Moves entries from the inbox into the chain. Any number of replicas may do so at once. */
export class Sequencer {
  /** Resolves once everything that was committed before this call is in the chain. */
  readonly drain: () => Promise<void>;

  constructor(database: Database) {
    this.drain = sharedRuns(MAX_WAITING_READERS, async () => {
      const last = await database.run(lastBatch);
      if (last === undefined) return;
      while (await database.run((db) => db.transaction().execute((tx) => sequence(tx, last))));
    });
  }
}

async function lastBatch(db: Sql): Promise<string | undefined> {
  return (
    await db.selectFrom('inbox').select('id').orderBy('id', 'desc').limit(1).executeTakeFirst()
  )?.id;
}

/**
 * One pass. It takes whatever is there, with no cursor, since batches do not commit in the order
 * of their ids. Returns whether batches up to `last` may be left.
 */
async function sequence(tx: Sql, last: string): Promise<boolean> {
  const { size, hash } = await tx
    .selectFrom('ledger_head')
    .selectAll()
    .forUpdate()
    .executeTakeFirstOrThrow();
  const { rows: batches } = await sql<{ entries: string }>`
    with taken as (
      delete from inbox
      where id = any (array(select id from inbox where id <= ${last} order by id limit ${BATCHES_PER_PASS}))
      returning id, entries)
    select entries from taken order by id`.execute(tx);
  if (batches.length === 0) return false;

  const entries = batches.flatMap((batch) =>
    batch.entries.split('\n').map((line) => JSON.parse(line) as Entry),
  );
  const { head, segments } = chain(
    { size: Number(size), hash },
    await openBlock(tx, Number(size)),
    entries,
  );
  await tx
    .with('segments', (db) =>
      db.insertInto('ledger_segments').values(
        segments.map(({ firstIndex, records }) => ({
          first_index: firstIndex,
          records: records.join('\n'),
        })),
      ),
    )
    .with('blocks', (db) =>
      db
        .insertInto('ledger_blocks')
        .values(segments.map(({ block }) => block))
        .onConflict((conflict) =>
          conflict.column('block').doUpdateSet((eb) => ({
            filter: eb.ref('excluded.filter'),
            earliest: eb.ref('excluded.earliest'),
            latest: eb.ref('excluded.latest'),
          })),
        ),
    )
    .updateTable('ledger_head')
    .set(head)
    .execute();
  return batches.length === BATCHES_PER_PASS;
}

async function openBlock(tx: Sql, size: number): Promise<Block | undefined> {
  const block = Math.floor(size / BLOCK_RECORDS);
  const row = await tx
    .selectFrom('ledger_blocks')
    .selectAll()
    .where('block', '=', block)
    .executeTakeFirst();
  return (
    row && {
      block,
      filter: row.filter,
      earliest: row.earliest.toISOString(),
      latest: row.latest.toISOString(),
    }
  );
}
