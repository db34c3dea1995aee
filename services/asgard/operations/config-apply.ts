import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { envoyView } from '../../core/envoy/contract.ts';
import { applySnapshot } from '../../core/store/snapshots.ts';
import { compileInput, documents, MAX_DOCUMENTS_BYTES } from './documents.ts';
import { defineOperation } from './operation.ts';

export const configApply = defineOperation({
  id: 'config.apply',
  description: 'Put a configuration in force on every gate',
  safety: 'mutating',
  roles: ['norngate:admin'],
  maxInputBytes: MAX_DOCUMENTS_BYTES,
  input: z.strictObject({ documents }),
  async run({ journal, snapshots, secretsFolder }, input, { trail }) {
    const snapshot = compileInput(input.documents, secretsFolder);
    snapshots.remember(snapshot);
    const previous = await applySnapshot(journal, snapshot, trail);
    const before = previous && (await snapshots.byHash(previous).then(envoyView, () => null));
    return {
      snapshot: snapshot.hash,
      previous,
      envoyChanged: !isDeepStrictEqual(before, envoyView(snapshot)),
    };
  },
});
