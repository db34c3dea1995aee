import { canonicalJson } from '../../core/json/canonical-json.ts';
import { signReceipt, type Receipt } from '../../core/ledger/receipt.ts';
import { Refusal } from '../../core/problems/refusal.ts';
import type { Sql } from '../../core/store/database.ts';
import { readsAllRecords, readsOwnTenant } from '../access.ts';
import { noInput, parseInput, type Asgard, type Call } from '../call.ts';
import { findRecord } from '../ledger/search.ts';
import { publicKeys } from '../signing-keys.ts';

export const getReceipt: Call = {
  action: 'receipt.get',
  method: 'get',
  path: '/v1/receipts/:id',
  async handle(asgard, { caller, id, query }) {
    parseInput(noInput, query);
    const receipt =
      (await asgard.database.run((db) => issuedReceipt(db, id))) ??
      (await issueReceipt(asgard, id));
    if (!receipt) throw new Refusal('not-found');
    if (readsAllRecords(caller)) return receipt;
    if (receipt.tenant !== caller.tenant) throw new Refusal('not-found');
    if (receipt.principal !== caller.name && !readsOwnTenant(caller))
      throw new Refusal('role-missing');
    return receipt;
  },
};

export const listKeys: Call = {
  action: 'keys.list',
  method: 'get',
  path: '/v1/keys',
  async handle({ database }, { query }) {
    parseInput(noInput, query);
    return { keys: await publicKeys(database) };
  },
};

async function issuedReceipt(db: Sql, outcomeId: string): Promise<Receipt | undefined> {
  const row = await db
    .selectFrom('receipts')
    .select('receipt')
    .where('outcome_id', '=', outcomeId)
    .executeTakeFirst();
  return row && (JSON.parse(row.receipt) as Receipt);
}

/** Signed when first asked for, and then kept, so that it stays the same whatever key comes later. */
async function issueReceipt(
  { database, sequencer, signingKey }: Asgard,
  outcomeId: string,
): Promise<Receipt | undefined> {
  await sequencer.drain();
  const outcome = await findRecord(database, { kind: 'outcome', outcomeId });
  if (!outcome) return undefined;
  const receipt = canonicalJson(signReceipt(outcome, signingKey));
  return database.run(async (db) => {
    await db
      .insertInto('receipts')
      .values({ outcome_id: outcomeId, receipt })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return issuedReceipt(db, outcomeId);
  });
}
