import { z } from 'zod';
import { controlEntry } from '../../core/ledger/record.ts';
import { newestKey, newKey, openKey } from '../signing-keys.ts';
import { approval, defineOperation } from './operation.ts';

export const trustRotate = defineOperation({
  id: 'trust.rotate',
  description: 'Sign with a new ledger key from now on. The old public keys stay',
  safety: 'mutating',
  roles: ['norngate:admin'],
  input: z.strictObject({ approval }),
  async run({ database, journal, signingKeyring }, _input, { trail }) {
    // A key that was sealed with the wrong keyring would stop every other replica.
    const retired = openKey(signingKeyring, await database.run(newestKey));
    const { keyId, x, sealed } = newKey(signingKeyring);
    const entry = controlEntry({ ...trail, resource: `key:${keyId}` }, 'rotated');
    await journal.move(
      'addSigningKey',
      { keyId, x, sealed: sealed.toString('base64') },
      { locks: ['signing-key'], entry },
    );
    return { keyId, retired: retired.keyId };
  },
});
