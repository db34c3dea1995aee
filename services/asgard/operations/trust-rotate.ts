import { z } from 'zod';
import { controlEntry } from '../../core/ledger/record.ts';
import { newestKey, newKey, openKey } from '../signing-keys.ts';
import { approval, defineOperation, target } from './operation.ts';

export const trustRotate = defineOperation({
  id: 'trust.rotate',
  description: 'Sign with a new ledger key from now on. The old public keys stay',
  safety: 'mutating',
  roles: ['norngate:admin'],
  input: z.strictObject({ approval, target }),
  async run({ database, journal, signingKeyring }, _input, { trail }) {
    // A key that was sealed with the wrong keyring would stop every other replica.
    openKey(signingKeyring, await database.run(newestKey));
    const { keyId, x, sealed } = newKey(signingKeyring);
    const entry = controlEntry({ ...trail, resource: `key:${keyId}` }, 'rotated');
    await journal.move(
      'addSigningKey',
      { keyId, x, sealed: sealed.toString('base64') },
      { locks: ['signing-key'], entry },
    );
    // As every replica will read it.
    openKey(signingKeyring, await database.run(newestKey));
    return { initialized: true, unsealed: true, manager_ready: true };
  },
});
