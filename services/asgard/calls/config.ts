import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { InvalidDocuments } from '../../core/config/documents.ts';
import { MAX_CONFIG_BYTES } from '../../core/config/load.ts';
import { requireSecrets } from '../../core/config/secret-names.ts';
import { compileSnapshot, type Snapshot } from '../../core/config/snapshot.ts';
import { envoyView } from '../../core/envoy/contract.ts';
import { Refusal } from '../../core/problems/refusal.ts';
import { UsageError } from '../../core/runtime/usage-error.ts';
import { applySnapshot } from '../../core/store/snapshots.ts';
import { isAdmin } from '../access.ts';
import { noInput, parseInput, type Asgard, type Call } from '../call.ts';

export interface Applied {
  readonly snapshot: string;
  readonly previous: string | null;
  /** Whether Envoy's configuration must be rendered again. */
  readonly envoyChanged: boolean;
}

export const applyConfig: Call = {
  action: 'config.apply',
  method: 'post',
  path: '/v1/config',
  async handle(asgard, { caller, query, trail, readBody }): Promise<Applied> {
    if (!isAdmin(caller)) throw new Refusal('role-missing');
    parseInput(noInput, query);
    const documents = parseInput(z.array(z.unknown()).min(1), await readBody(2 * MAX_CONFIG_BYTES));
    const snapshot = compile(asgard, documents);
    asgard.snapshots.remember(snapshot);
    const previous = await applySnapshot(asgard.journal, snapshot, trail);
    const before =
      previous && (await asgard.snapshots.byHash(previous).then(envoyView, () => null));
    return {
      snapshot: snapshot.hash,
      previous,
      envoyChanged: !isDeepStrictEqual(before, envoyView(snapshot)),
    };
  },
};

function compile({ secretsFolder }: Asgard, documents: readonly unknown[]): Snapshot {
  try {
    const snapshot = compileSnapshot(documents);
    if (secretsFolder) requireSecrets(snapshot, secretsFolder);
    return snapshot;
  } catch (error) {
    if (!(error instanceof InvalidDocuments || error instanceof UsageError)) throw error;
    throw new Refusal('input-invalid', { detail: error.message.slice(0, 2000) });
  }
}
