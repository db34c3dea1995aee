import { sql } from 'kysely';
import { newEntry, type Trail } from '../core/ledger/record.ts';
import type { Core } from '../core/runtime/core.ts';
import { budgetCounter } from '../core/store/moves.ts';

const APPROVALS_PER_SWEEP = 256;

/** Records the approvals that have run out, and returns the budget of those that nobody decided. */
export async function expireApprovals({ database, journal }: Core): Promise<void> {
  const overdue = await database.run((db) =>
    db
      .selectFrom('approvals')
      .select(['id', 'tenant', 'trail'])
      .where(
        sql<boolean>`state in ('pending', 'approved') and used_by is null and expires_at <= now()`,
      )
      .limit(APPROVALS_PER_SWEEP)
      .execute(),
  );
  await Promise.all(
    overdue.map(({ id, tenant, trail }) => {
      const verdict = {
        kind: 'approval',
        gate: 'approval',
        decision: 'timeout',
        reason: 'expired',
      } as const;
      const counter = budgetCounter(tenant);
      const entry = newEntry(JSON.parse(trail) as Trail, verdict);
      return journal.move(
        'expireApproval',
        { id, budgetCounter: counter },
        { locks: [id, counter], entry },
      );
    }),
  );
}
