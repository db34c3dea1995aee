import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { Secrets } from '../core/config/secrets.ts';
import { API_KEY_HASH } from '../core/identity/api-key.ts';
import { isReady, type Core } from '../core/runtime/core.ts';
import { log } from '../core/runtime/log.ts';
import { serveProbes } from '../core/runtime/probes.ts';
import { UsageError } from '../core/runtime/usage-error.ts';
import { Database } from '../core/store/database.ts';
import { Journal } from '../core/store/journal.ts';
import { Keyring } from '../core/store/keyring.ts';
import { requireMigrated, withConnection } from '../core/store/migrate.ts';
import { Signals } from '../core/store/signals.ts';
import { Snapshots } from '../core/store/snapshots.ts';
import { databaseUrl, parseAddress, setting } from './settings.ts';
import { untilStopped } from './terminal.ts';

export type Service = 'authz' | 'commit' | 'gate' | 'asgard';
type Drain = () => Promise<void>;

/** Runs one service until a signal, and then lets it finish the requests that it has. */
export async function serve(service: Service): Promise<void> {
  const url = databaseUrl();
  const keyring = new Keyring(
    setting('KEYRING', 'the file of the keyring that all services share'),
  );
  const defaultProbes = service === 'asgard' ? '127.0.0.1:9102' : '127.0.0.1:9101';
  const probes = parseAddress(setting('PROBES', 'an address', defaultProbes));
  await withConnection(url, requireMigrated);

  const controller = new AbortController();
  const stopping = controller.signal;
  const database = new Database(url);
  const snapshots = await Snapshots.follow(database, stopping);
  const core: Core = { database, journal: new Journal(database), snapshots, keyring, stopping };
  const drain = await (service === 'asgard'
    ? startAsgard(core, url)
    : startGates(core, url, service));
  await serveProbes(probes, () => isReady(core));
  log.info({ service, snapshot: snapshots.hash }, 'serving');

  await untilStopped();
  log.info('draining');
  controller.abort();
  await drain();
  await database.close();
}

async function startGates(core: Core, url: string, service: Service): Promise<Drain> {
  const socket = setting('SOCKET', 'the path of the Unix socket that Envoy calls');
  const secrets = new Secrets(setting('SECRETS', "the folder of the realms' secrets"));
  const gateCore = { ...core, secrets, signals: new Signals(url, core.stopping) };
  const { serveGrpc } = await import('../core/envoy/grpc.ts');
  const { authzService } = await import('../authz/service.ts');
  const { commitService } = await import('../commit/service.ts');
  return serveGrpc(socket, [
    ...(service === 'commit' ? [] : [authzService(gateCore)]),
    ...(service === 'authz' ? [] : [commitService(gateCore)]),
  ]);
}

async function startAsgard(core: Core, url: string): Promise<Drain> {
  const adminKeyHash = process.env.NORNGATE_ADMIN_KEY_HASH || undefined;
  if (adminKeyHash && !API_KEY_HASH.test(adminKeyHash)) {
    throw new UsageError(
      'Set NORNGATE_ADMIN_KEY_HASH to the sha256:<hex> that "norngate apikey new" prints.',
    );
  }
  const signingKeyring = new Keyring(
    setting('SIGNING_KEYRING', 'the file of a keyring that only Asgard has'),
  );
  const { serveAsgard } = await import('../asgard/service.ts');
  const { loadSigningKey } = await import('../asgard/signing-keys.ts');
  return serveAsgard(core, {
    listen: parseAddress(setting('LISTEN', 'an address', '127.0.0.1:9443')),
    ...readCertificate(),
    signingKey: await withConnection(url, (db) => loadSigningKey(db, signingKeyring)),
    adminKeyHash,
  });
}

function readCertificate(): { cert: Buffer; key: Buffer } {
  const cert = readFileSync(setting('TLS_CERT', "the PEM file of Asgard's certificate"));
  const key = readFileSync(setting('TLS_KEY', "the PEM file of that certificate's key"));
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw new UsageError(
      `NORNGATE_TLS_CERT and NORNGATE_TLS_KEY are no certificate and its key: ${(error as Error).message}`,
    );
  }
  return { cert, key };
}
