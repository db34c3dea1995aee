import type { Receipt } from '../ledger/record-schema.ts';
import type { Sql } from './database.ts';

export async function issuedReceipt(db: Sql, outcomeId: string): Promise<Receipt | undefined> {
  const row = await db
    .selectFrom('receipts')
    .select('receipt')
    .where('outcome_id', '=', outcomeId)
    .executeTakeFirst();
  return row && (JSON.parse(row.receipt) as Receipt);
}
