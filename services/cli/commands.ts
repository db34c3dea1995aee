// The commands that do one short thing and end.
import { loadConfig } from '../core/config/load.ts';
import { apiKeyHash, newApiKey } from '../core/identity/api-key.ts';
import { UsageError } from '../core/runtime/usage-error.ts';
import { renderGateway } from './envoy/render.ts';
import { databaseUrl, parseAddress } from './settings.ts';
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
  const { migrate, withConnection } = await import('../core/store/migrate.ts');
  const { applySnapshot } = await import('../core/store/snapshots.ts');
  await withConnection(databaseUrl(), async (db) => {
    for (const name of await migrate(db)) say(`Ran ${name}.`);
    say('The database is up to date.');
    if (!snapshot) return;
    await applySnapshot(db, snapshot);
    say(`Snapshot ${snapshot.hash} is in force.`);
  });
}

export interface RenderOptions {
  readonly config: string;
  readonly listen: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly socket: readonly string[];
  readonly commitSocket?: readonly string[];
}

export function printEnvoyConfig({
  config,
  listen,
  tlsCert: cert,
  tlsKey: key,
  socket,
  commitSocket,
}: RenderOptions): void {
  if (!cert !== !key) throw new UsageError('Give --tls-cert and --tls-key together.');
  const listener = { ...parseAddress(listen), tls: cert && key ? { cert, key } : undefined };
  const placement = {
    listeners: [listener],
    authzSockets: socket,
    commitSockets: commitSocket ?? socket,
  };
  say(renderGateway(loadConfig(config), placement).trimEnd());
}
