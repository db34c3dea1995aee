import { z } from 'zod';
import type { Caller } from '../../core/identity/caller.ts';
import { DECISIONS, KINDS } from '../../core/ledger/record.ts';
import { GATES } from '../../core/problems/catalogue.ts';
import { Refusal } from '../../core/problems/refusal.ts';
import { readsAllRecords, readsOwnTenant } from '../access.ts';
import { nextCursor, noInput, pageInput, parseInput, type Call } from '../call.ts';
import { findRecord, searchLedger } from '../ledger/search.ts';

const time = z.iso
  .datetime({ offset: true, error: 'write an RFC 3339 time, such as 2026-07-06T00:00:00Z' })
  .transform((text) => new Date(text));
const text = z.string().min(1);

const auditQuery = z.strictObject({
  gate: z.enum(GATES).optional(),
  decision: z.enum(DECISIONS).optional(),
  kind: z.enum(KINDS).optional(),
  requestId: text.optional(),
  principal: text.optional(),
  resource: text.optional(),
  from: time.optional(),
  to: time.optional(),
  order: z.enum(['asc', 'desc']).default('desc'),
  ...pageInput,
});

/** The filter that keeps a caller to the records that it may read. */
function scopeOf(caller: Caller): { tenant?: string } {
  if (readsAllRecords(caller)) return {};
  if (caller.tenant !== null && readsOwnTenant(caller)) return { tenant: caller.tenant };
  throw new Refusal('role-missing');
}

export const listRecords: Call = {
  action: 'audit.list',
  method: 'get',
  path: '/v1/audit',
  async handle({ database, sequencer }, { caller, query }) {
    const scope = scopeOf(caller);
    const { from, to, order, limit, cursor, ...equals } = parseInput(auditQuery, query);
    await sequencer.drain();
    const search = {
      equals: { ...equals, ...scope },
      from,
      to,
      order,
      after: cursor,
      limit: limit + 1,
    };
    const records = await searchLedger(database, search);
    return {
      records: records.slice(0, limit),
      nextCursor: nextCursor(
        records.map(({ index }) => index),
        limit,
      ),
    };
  },
};

export const getRecord: Call = {
  action: 'audit.get',
  method: 'get',
  path: '/v1/audit/:id',
  async handle({ database, sequencer }, { caller, id, query }) {
    const scope = scopeOf(caller);
    parseInput(noInput, query);
    await sequencer.drain();
    const record = await findRecord(database, {
      [id.startsWith('req_') ? 'requestId' : 'id']: id,
      ...scope,
    });
    if (!record) throw new Refusal('not-found');
    return record;
  },
};
