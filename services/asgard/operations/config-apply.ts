import { z } from 'zod';
import { requireSecrets } from '../../core/config/secret-names.ts';
import { UsageError } from '../../core/runtime/usage-error.ts';
import { applySnapshot } from '../../core/store/snapshots.ts';
import { Fault } from '../machine/faults.ts';
import { compileInput, documents, MAX_DOCUMENTS_BYTES, planFor, USUAL_REQUESTS } from '../plan.ts';
import { defineOperation } from './operation.ts';

export const configApply = defineOperation({
  id: 'config.apply',
  description:
    'Put a configuration in force on every gate. It fails with the plan of the change until that is acknowledged',
  safety: 'mutating',
  roles: ['norngate:admin'],
  maxInputBytes: MAX_DOCUMENTS_BYTES,
  input: z.strictObject({
    documents,
    plan: z.string().optional().describe('The planId of the plan that you have read'),
  }),
  async run(asgard, input, { trail, report }) {
    const { journal, snapshots, secretsFolder } = asgard;
    const snapshot = compileInput(input.documents);
    try {
      if (secretsFolder) requireSecrets(snapshot, secretsFolder);
    } catch (error) {
      throw error instanceof UsageError
        ? new Fault('secret_missing', { message: error.message })
        : error;
    }
    await snapshots.refresh();
    // A turn ends without an answer only if another change came between the plan and this one.
    while (snapshots.hash !== snapshot.hash) {
      const plan = await planFor(asgard, snapshot, { limit: USUAL_REQUESTS }, report);
      if (plan.planId !== input.plan) throw new Fault('plan_unacknowledged', { details: plan });
      await report({ stage: 'applying' });
      snapshots.remember(snapshot);
      const previous = await applySnapshot(journal, snapshot, trail, plan.previous);
      await snapshots.refresh();
      if (previous === plan.previous)
        return { snapshot: snapshot.hash, previous, envoyChanged: plan.envoyChanged };
    }
    return { snapshot: snapshot.hash, previous: snapshot.hash, envoyChanged: false };
  },
});
