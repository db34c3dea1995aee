// The commands that do one short thing and end.
import { loadConfig } from '../core/config/load.ts';
import { apiKeyHash, newApiKey } from '../core/identity/api-key.ts';
import { databaseUrl, sharedKeyring } from './settings.ts';
import { printable, say } from './terminal.ts';

export function validateConfig(path: string): void {
  const { hash, realms, rules } = loadConfig(path);
  const count = ({ length }: readonly unknown[], noun: string): string =>
    `${length} ${noun}${length === 1 ? '' : 's'}`;
  say(
    `${printable(path)} is valid: ${count(realms, 'realm')}, ${count(rules, 'rule')}, snapshot ${hash}`,
  );
}

export function printApiKey(): void {
  const key = newApiKey();
  say(`key   ${key}\nhash  ${apiKeyHash(key)}`);
  console.error("\nGive the key to its holder, and list the hash in a Principal's apiKeys.");
}

export async function migrateDatabase({ config }: { config?: string }): Promise<void> {
  const snapshot = config === undefined ? undefined : loadConfig(config);
  // The change is recorded, and a record is sealed.
  const keyring = snapshot && sharedKeyring();
  const { migrate, withConnection } = await import('../core/store/migrate.ts');
  const { applyDirectly } = await import('./apply-directly.ts');
  for (const name of await withConnection(databaseUrl(), migrate)) say(`Ran ${name}.`);
  say('The database is up to date.');
  if (!snapshot || !keyring) return;
  await applyDirectly(databaseUrl(), keyring, snapshot);
  say(`Snapshot ${snapshot.hash} is in force.`);
}
