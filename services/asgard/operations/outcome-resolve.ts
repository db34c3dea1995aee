import { z } from 'zod';
import { lineOf, PAYLOAD } from '../../core/ledger/payload.ts';
import { newEntry, newId, type Entry, type OutcomeFields } from '../../core/ledger/record.ts';
import { Refusal } from '../../core/problems/refusal.ts';
import { isAdmin } from '../access.ts';
import { payloadReader } from '../ledger/payloads.ts';
import { findRecord } from '../ledger/search.ts';
import { defineOperation } from './operation.ts';

export const outcomeResolve = defineOperation({
  id: 'outcome.resolve',
  description:
    'Say what came of a write whose outcome is unknown. As failed, a retry will send it again',
  safety: 'mutating',
  roles: ['norngate:editor', 'norngate:admin'],
  input: z.strictObject({
    outcomeId: z.string().regex(/^out_[0-9a-f]{32}$/, 'give an outcome id, which starts with out_'),
    status: z.enum(['committed', 'failed']),
  }),
  async run(asgard, { outcomeId: supersedes, status }, { caller, trail }) {
    const { database, journal } = asgard;
    await asgard.drain();
    const tenant = isAdmin(caller) ? undefined : caller.tenant;
    const unknown = await findRecord(database, { kind: 'outcome', outcomeId: supersedes, tenant });
    if (!unknown?.requestDigest) throw new Refusal('not-found');
    // Otherwise an agent could have its own write sent twice.
    if (unknown.principal === caller.name) throw new Refusal('self-resolution');
    const held = await database.run((db) =>
      db
        .selectFrom('write_keys')
        .select(['key', 'turn', 'doubt'])
        .where('status', '=', 'unknown')
        .where('outcome_id', '=', supersedes)
        .executeTakeFirst(),
    );
    if (!held) throw new Refusal('outcome-known');

    // With the salt of its digest, and so that an erasure finds the key by this record too.
    const payload = await payloadReader(asgard)(unknown);
    const outcomeId = newId('out');
    const entry: Entry & OutcomeFields = {
      ...newEntry({ ...unknown, snapshot: trail.snapshot }, { ...unknown, reason: 'resolved' }),
      [PAYLOAD]:
        payload?.kind === 'outcome'
          ? {
              encode: () => [
                lineOf({
                  v: 1,
                  kind: 'outcome',
                  salt: payload.salt,
                  digest: payload.digest,
                  key: payload.key,
                }),
              ],
            }
          : undefined,
      outcomeId,
      status,
      billable: status === 'committed',
      requestDigest: unknown.requestDigest,
      responseDigest: null,
      approvedBy: unknown.approvedBy ?? [],
      supersedes,
      resolvedBy: caller.name,
    };
    const { key, turn, doubt } = held;
    const { applied } = await journal.move(
      'resolve',
      { key, supersedes, outcomeId, status, signal: turn ?? key },
      { locks: [key, turn ?? undefined, ...(doubt?.counters ?? [])], entry },
    );
    if (!applied) throw new Refusal('outcome-known');
    return { outcomeId, status, supersedes };
  },
});
