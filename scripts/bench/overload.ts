import { readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { onAnswers, percentile, runLoad, type Load } from './load.ts';

const TIMES_CAPACITY = 3;
/** Queues fill meanwhile. */
const SETTLE_MS = 10_000;
const MAX_CONNECTIONS = 15_000;

export const OVERLOAD_COLUMNS = [
  'Overload',
  'Capacity',
  'Offered',
  'Served',
  'Share %',
  'p50 ms',
  '503 p50 ms',
  'Gate MB',
];

/** Offers three times what the gate can serve, at a steady rate whatever comes back. */
export async function overload(load: Load, gatePid: number | undefined): Promise<string[]> {
  const capacity = ((await runLoad(load)).length / load.ms) * 1000;
  const offered = new Offered(load);
  await offered.offer(TIMES_CAPACITY * capacity, SETTLE_MS);
  offered.forget();
  const sent = await offered.offer(TIMES_CAPACITY * capacity, load.ms);
  const { served, refused } = offered.forget();
  await offered.close();
  const [perSecond, peak] = [
    1000 / load.ms,
    /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${gatePid}/status`, 'utf8')),
  ];
  return [
    capacity,
    sent * perSecond,
    served.length * perSecond,
    (100 * served.length * perSecond) / capacity,
    percentile(served, 0.5),
    percentile(refused, 0.5),
    Number(peak?.[1]) / 1024,
  ].map((figure) => figure.toFixed(0));
}

/** Puts each request on an idle connection, or on a new one. Any answer but 200 and 503 fails it. */
class Offered {
  readonly #load: Load;
  readonly #idle: Socket[] = [];
  readonly #sentAt = new Map<Socket, number>();
  #times = { served: [] as number[], refused: [] as number[] };

  constructor(load: Load) {
    this.#load = load;
  }

  /** Returns how many it sent. */
  async offer(perSecond: number, ms: number): Promise<number> {
    const startedAt = performance.now();
    let sent = 0;
    for (let passed = 0; passed < ms; passed = performance.now() - startedAt) {
      for (; sent < (passed * perSecond) / 1000 && this.#sentAt.size < MAX_CONNECTIONS; sent++) {
        const socket = this.#idle.pop() ?? this.#connect();
        this.#sentAt.set(socket, performance.now());
        socket.write(this.#load.request(), 'latin1');
      }
      await sleep(2);
    }
    return sent;
  }

  /** Gives the times of the answers so far. */
  forget(): { served: number[]; refused: number[] } {
    const times = this.#times;
    this.#times = { served: [], refused: [] };
    return times;
  }

  async close(): Promise<void> {
    while (this.#sentAt.size > 0) await sleep(50);
    for (const socket of this.#idle) socket.destroy();
  }

  #connect(): Socket {
    const socket = connect({ port: this.#load.port, host: '127.0.0.1', noDelay: true });
    onAnswers(socket, (answer) => {
      const status = answer.slice(9, 12);
      if (status !== '200' && status !== '503') throw new Error(`a request failed:\n${answer}`);
      this.#times[status === '200' ? 'served' : 'refused'].push(
        performance.now() - (this.#sentAt.get(socket) ?? NaN),
      );
      this.#sentAt.delete(socket);
      this.#idle.push(socket);
    });
    return socket;
  }
}
