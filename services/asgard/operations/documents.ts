import { z } from 'zod';
import { InvalidDocuments } from '../../core/config/documents.ts';
import { MAX_CONFIG_BYTES } from '../../core/config/load.ts';
import { requireSecrets } from '../../core/config/secret-names.ts';
import { compileSnapshot, type Snapshot } from '../../core/config/snapshot.ts';
import { Refusal } from '../../core/problems/refusal.ts';
import { UsageError } from '../../core/runtime/usage-error.ts';

export const documents = z.array(z.unknown()).min(1).describe("A configuration's documents");
/** JSON spells a configuration at greater length than YAML. */
export const MAX_DOCUMENTS_BYTES = 2 * MAX_CONFIG_BYTES;

export function compileInput(sources: readonly unknown[], secretsFolder?: string): Snapshot {
  try {
    const snapshot = compileSnapshot(sources);
    if (secretsFolder) requireSecrets(snapshot, secretsFolder);
    return snapshot;
  } catch (error) {
    if (!(error instanceof InvalidDocuments || error instanceof UsageError)) throw error;
    throw new Refusal('input-invalid', { detail: error.message.slice(0, 2000) });
  }
}
