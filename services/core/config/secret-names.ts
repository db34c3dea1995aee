import { readSecret } from './secrets.ts';
import type { Snapshot } from './snapshot.ts';

/** Throws unless the folder holds every secret that the snapshot names. */
export function requireSecrets({ realms }: Snapshot, folder: string): void {
  for (const { credential } of realms) if (credential) readSecret(folder, credential.secret);
}
