import { UsageError } from '../runtime/usage-error.ts';
import { readPem, readSecret } from './secrets.ts';
import type { Snapshot } from './snapshot.ts';

const WEBHOOK_SECRET = /^whsec_([A-Za-z0-9+/]{22,}={0,2})$/;

/** Throws unless the folder holds every secret that the snapshot names, in the form that it needs. */
export function requireSecrets({ realms, tenants }: Snapshot, folder: string): void {
  for (const { credential } of realms) if (credential) readSecret(folder, credential.secret);
  for (const { tls } of realms)
    for (const name of [tls?.ca, tls?.cert, tls?.key]) if (name) readPem(folder, name);
  for (const { secret } of [...tenants.values()].flatMap(({ notify }) => notify))
    webhookKey(secret, readSecret(folder, secret));
}

export function webhookKey(name: string, value: string): Buffer {
  const [, key] = WEBHOOK_SECRET.exec(value) ?? [];
  if (key) return Buffer.from(key, 'base64');
  throw new UsageError(
    `The secret "${name}" must hold whsec_ and 16 or more bytes in base64. Make one with: echo "whsec_$(openssl rand -base64 32)"`,
  );
}
