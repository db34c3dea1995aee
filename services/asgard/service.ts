import { once } from 'node:events';
import { createServer } from 'node:https';
import type { ListenOptions } from 'node:net';
import { promisify } from 'node:util';
import type { Core } from '../core/runtime/core.ts';
import { repeat } from '../core/runtime/repeat.ts';
import type { Keyring } from '../core/store/keyring.ts';
import { createApp } from './app.ts';
import { Sequencer } from './ledger/sequencer.ts';
import { loadSigningKey } from './signing-keys.ts';

/** Readers drain for themselves, so this only bounds the backlog. Longer pauses make fuller rows. */
const SEQUENCE_MS = 100;
const REQUEST_TIMEOUT_MS = 30_000;

export interface AsgardSettings {
  readonly listen: ListenOptions;
  readonly cert: Buffer;
  readonly key: Buffer;
  readonly signingKeyring: Keyring;
  readonly adminKeyHash: string | undefined;
}

/** Starts the sequencer and the control API. Returns the function that drains. */
export async function serveAsgard(
  core: Core,
  settings: AsgardSettings,
): Promise<() => Promise<void>> {
  const { listen, cert, key, signingKeyring, adminKeyHash } = settings;
  const sequencer = new Sequencer(core.database);
  const signingKey = await loadSigningKey(core.database, signingKeyring);
  repeat(SEQUENCE_MS, core.stopping, () => sequencer.drain());

  const app = createApp({ ...core, sequencer, signingKey, adminKeyHash });
  const server = createServer(
    { cert, key, requestTimeout: REQUEST_TIMEOUT_MS, headersTimeout: REQUEST_TIMEOUT_MS },
    app,
  );
  await once(server.listen(listen), 'listening');
  return promisify(server.close.bind(server));
}
