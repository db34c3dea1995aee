import { once } from 'node:events';
import { createServer } from 'node:https';
import type { ListenOptions } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { SigningKey } from '../core/ledger/receipt.ts';
import type { Core } from '../core/runtime/core.ts';
import { repeat } from '../core/runtime/repeat.ts';
import { createApp } from './app.ts';
import { Sequencer } from './ledger/sequencer.ts';

/** Readers drain for themselves, so this only bounds the backlog. Longer pauses make fuller rows. */
const SEQUENCE_MS = 100;
const REQUEST_TIMEOUT_MS = 30_000;
const DRAIN_MS = 5000;

export interface AsgardSettings {
  readonly listen: ListenOptions;
  readonly cert: Buffer;
  readonly key: Buffer;
  readonly signingKey: SigningKey;
  readonly adminKeyHash: string | undefined;
}

/** Starts the sequencer and the control API. Returns the function that drains. */
export async function serveAsgard(
  core: Core,
  settings: AsgardSettings,
): Promise<() => Promise<void>> {
  const { listen, cert, key, signingKey, adminKeyHash } = settings;
  const sequencer = new Sequencer(core.database);
  repeat(SEQUENCE_MS, core.stopping, () => sequencer.drain());

  const app = createApp({ ...core, sequencer, signingKey, adminKeyHash });
  const server = createServer(
    { cert, key, requestTimeout: REQUEST_TIMEOUT_MS, headersTimeout: REQUEST_TIMEOUT_MS },
    app,
  );
  await once(server.listen(listen), 'listening');
  // A caller that never finishes its request would keep the server open.
  return () => Promise.race([promisify(server.close.bind(server))(), sleep(DRAIN_MS)]);
}
