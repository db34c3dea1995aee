import { join } from 'node:path';
import { allowEntry, newTrail } from '../../services/core/ledger/record.ts';
import { Database } from '../../services/core/store/database.ts';
import { Journal } from '../../services/core/store/journal.ts';
import { Keyring } from '../../services/core/store/keyring.ts';

export const keyringOf = (stack) => new Keyring(join(stack.state, 'keyring'));

export const entryWith = (fields) => ({ ...allowEntry(newTrail('none'), 'policy'), ...fields });

/** Commits entries as a gate does, for what no request could put there, or not so quickly. */
export async function recordAll(stack, entries, keyring = keyringOf(stack)) {
  const database = new Database(stack.info().databaseUrl);
  const journal = new Journal(database, keyring);
  await Promise.all(entries.map((entry) => journal.record(entry))).finally(() => database.close());
}
