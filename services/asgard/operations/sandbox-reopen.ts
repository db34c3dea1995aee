import { z } from 'zod';
import { controlEntry } from '../../core/ledger/record.ts';
import { Refusal } from '../../core/problems/refusal.ts';
import { sandboxId } from '../../core/rehearsal/dry-run.ts';
import { defineOperation } from './operation.ts';

export const sandboxReopen = defineOperation({
  id: 'sandbox.reopen',
  description: 'Send dry runs to a resource type again, after one has closed its sandbox',
  safety: 'mutating',
  roles: ['norngate:admin'],
  input: z.strictObject({ realm: z.string(), type: z.string() }),
  async run({ journal, snapshots }, input, { trail }) {
    const realm = snapshots.current.realms.find(({ name }) => name === input.realm);
    const resource = realm?.resources.find(({ type }) => type === input.type);
    if (!realm || !resource?.sandbox)
      throw new Refusal('not-found', {
        detail: 'No such realm has such a resource type with a sandbox.',
      });
    const id = sandboxId({ realm, resource }, resource.sandbox);
    const entry = controlEntry(
      { ...trail, realm: realm.name, resource: resource.type },
      'sandbox-reopened',
    );
    const { applied } = await journal.move('reopenSandbox', { id }, { locks: [id], entry });
    return { reopened: applied === true };
  },
});
