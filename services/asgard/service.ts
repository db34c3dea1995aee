import { once } from 'node:events';
import { createServer, type Server } from 'node:https';
import type { ListenOptions } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { CONNECTION_AGE_MS, HEADER_LIMITS } from '../core/envoy/contract.ts';
import { Tokens } from '../core/identity/tokens.ts';
import type { SigningKey } from '../core/ledger/receipt.ts';
import type { Core } from '../core/runtime/core.ts';
import { repeat } from '../core/runtime/repeat.ts';
import { followTlsFiles, type TlsFiles } from '../core/runtime/tls-files.ts';
import { createApp } from './app.ts';
import { Sequencer } from './ledger/sequencer.ts';

/** Readers drain for themselves, so this only bounds the backlog. Longer pauses make fuller rows. */
const SEQUENCE_MS = 100;
const REQUEST_TIMEOUT_MS = 30_000;
const DRAIN_MS = 5000;

export interface AsgardSettings {
  readonly listen: ListenOptions;
  readonly tls: TlsFiles;
  readonly secretsFolder: string | undefined;
  readonly signingKey: SigningKey;
  readonly adminKeyHash: string | undefined;
}

/** Starts the sequencer and the control API. Returns the function that drains. */
export async function serveAsgard(
  core: Core,
  settings: AsgardSettings,
): Promise<() => Promise<void>> {
  const { listen, tls, ...forCalls } = settings;
  const sequencer = new Sequencer(core.database);
  repeat(SEQUENCE_MS, core.stopping, () => sequencer.drain());

  const app = createApp({ ...core, ...forCalls, sequencer, tokens: new Tokens() });
  const server = createServer(
    {
      requestTimeout: REQUEST_TIMEOUT_MS,
      headersTimeout: REQUEST_TIMEOUT_MS,
      maxHeaderSize: HEADER_LIMITS.kibibytes * 1024,
      // A certificate is optional. One that fails identifies nobody.
      requestCert: tls.ca !== undefined,
      rejectUnauthorized: false,
    },
    app,
  );
  limitConnectionAge(server);
  followTlsFiles(server, tls, core.stopping);
  await once(server.listen(listen), 'listening');
  // A caller that never finishes its request would keep the server open.
  return () => Promise.race([promisify(server.close.bind(server))(), sleep(DRAIN_MS)]);
}

/** A certificate is checked once for a connection, and its authority may have left the bundle since. */
function limitConnectionAge(server: Server): void {
  const madeAt = new WeakMap<object, number>();
  server.on('secureConnection', (socket) => madeAt.set(socket, performance.now()));
  server.prependListener('request', ({ socket }, response) => {
    if (performance.now() - (madeAt.get(socket) ?? 0) > CONNECTION_AGE_MS)
      response.setHeader('connection', 'close');
  });
}
