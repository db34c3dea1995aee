import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { UsageError } from '../../core/runtime/usage-error.ts';

export const LOOPBACK = '127.0.0.1';
export const LOCAL_HOSTS = ['localhost', LOOPBACK];
/** Below the ports that systems give to outgoing connections, so a restarted child finds its own free. */
const RANDOM_RANGE = [15_000, 32_000] as const;
const MAX_TRIES = 100;

export interface Ports {
  readonly gateway: number;
  readonly mesh: number;
  readonly asgard: number;
  readonly asgardProbes: number;
  /** One for each replica. */
  readonly gateProbes: readonly number[];
}

export async function choosePorts(replicas: number, atRandom: boolean): Promise<Ports> {
  const choose = (usual: number): Promise<number> => choosePort(usual, atRandom);
  const gateProbes = Array.from({ length: replicas }, (_, at) => (at === 0 ? 9101 : 9102 + at));
  return {
    gateway: await choose(8080),
    mesh: await choose(8443),
    asgard: await choose(9443),
    asgardProbes: await choose(9102),
    gateProbes: await Promise.all(gateProbes.map(choose)),
  };
}

const chosen = new Set<number>();

export async function randomPort(): Promise<number> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const port = randomInt(...RANDOM_RANGE);
    if (chosen.has(port)) continue;
    chosen.add(port);
    if (await isFree(port)) return port;
  }
  throw new UsageError(`Found no free port on ${LOOPBACK}.`);
}

export async function choosePort(usual: number, atRandom: boolean): Promise<number> {
  if (atRandom) return randomPort();
  if (await isFree(usual)) return usual;
  throw new UsageError(`Port ${usual} is in use. Free it, or pass --random-ports.`);
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer();
  try {
    await once(server.listen(port, LOOPBACK), 'listening');
    await once(server.close(), 'close');
    return true;
  } catch {
    return false;
  }
}
