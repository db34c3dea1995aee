import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { controlEntry } from '../../core/ledger/record.ts';
import { approval, defineOperation } from './operation.ts';

export const ledgerAcknowledge = defineOperation({
  id: 'ledger.acknowledge',
  description:
    'Accept that the database has lost records, and let writes pass again. Retries of lost keys will act again',
  safety: 'destructive',
  roles: ['norngate:admin'],
  input: z.strictObject({ approval: approval.optional() }),
  async run({ journal, witness }, _input, { trail }) {
    await witness.check();
    const entry = controlEntry(trail, 'acknowledged');
    const { applied } = await journal.move(
      'acknowledgeRollback',
      { id: randomUUID() },
      { locks: [], entry },
    );
    await witness.check();
    return { acknowledged: applied === true };
  },
});
