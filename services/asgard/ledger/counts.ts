// Counts of the gates' decisions, kept as records are sequenced, so that a chart reads no record.
import { sql } from 'kysely';
import type { Entry } from '../../core/ledger/record.ts';
import type { Core } from '../../core/runtime/core.ts';
import type { Sql } from '../../core/store/database.ts';

export const MINUTE = 60;
export const HOUR = 3600;
/** In seconds, a little longer than the longest period that is read from each. */
const KEPT = { minutes: 2 * HOUR, hours: 31 * 24 * HOUR };

export async function countDecisions(tx: Sql, entries: readonly Entry[]): Promise<void> {
  const counts = new Map<string, number>();
  for (const { kind, timestamp, tenant, gate, decision, reason, rule, count = 1 } of entries) {
    // Leave to rehearse is no verdict on the request.
    if (kind !== 'decision' || !gate || !decision || reason === 'rehearsal') continue;
    const why = decision === 'deny' ? `${reason ?? ''}\n${rule ?? ''}` : '\n';
    const key = `${timestamp.slice(0, 16)}Z\n${tenant ?? ''}\n${gate}\n${decision}\n${why}`;
    counts.set(key, (counts.get(key) ?? 0) + count);
  }
  if (counts.size === 0) return;
  await sql`
    insert into decision_counts
    select span, date_bin(make_interval(secs => span), parts[1]::timestamptz, 'epoch'),
      parts[2], parts[3], parts[4], parts[5], parts[6], sum(count)
    from unnest(${[...counts.keys()]}::text[], ${[...counts.values()]}::bigint[]) as counts (key, count),
      string_to_array(key, chr(10)) as parts, unnest(${[MINUTE, HOUR]}::int[]) as span
    group by 1, 2, 3, 4, 5, 6, 7
    on conflict on constraint decision_counts_pkey
    do update set decisions = decision_counts.decisions + excluded.decisions`.execute(tx);
}

export async function dropOldCounts({ database }: Core): Promise<void> {
  await database.run((db) =>
    sql`delete from decision_counts
        where (span_seconds = ${MINUTE} and begins_at < now() - make_interval(secs => ${KEPT.minutes}))
           or (span_seconds = ${HOUR} and begins_at < now() - make_interval(secs => ${KEPT.hours}))`.execute(
      db,
    ),
  );
}
