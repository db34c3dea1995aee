import { sql } from 'kysely';
import type { Core } from '../../core/runtime/core.ts';

const ANSWER_DAYS = 7;
const KEYS_PER_PASS = 1000;

/** Drops the stored answers that are past their time. Their keys stay taken. */
export async function dropOldAnswers({ database, stopping }: Core): Promise<void> {
  for (let dropped = KEYS_PER_PASS; dropped === KEYS_PER_PASS && !stopping.aborted;) {
    const { numAffectedRows } = await database.run((db) =>
      sql`update write_keys set sealed_answer = null where key = any (array(
            select key from write_keys
            where sealed_answer is not null and claimed_at < now() - make_interval(days => ${ANSWER_DAYS})
            limit ${KEYS_PER_PASS} for update skip locked))`.execute(db),
    );
    dropped = Number(numAffectedRows);
  }
}
