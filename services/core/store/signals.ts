import { once } from 'node:events';
import pg from 'pg';
import { repeat } from '../runtime/repeat.ts';
import { UsageError } from '../runtime/usage-error.ts';
import { connectionOptions, DATABASE_TIMEOUT_MS } from './database.ts';

const HEARTBEAT_MS = 1000;

export const LEDGER_CHECKED = 'ledger-checked';
export const RECEIPT_WANTED = 'receipt-wanted';

/** A pooler that shares connections between transactions swallows signals, and waits would never end early. */
export async function requireSignals(url: string): Promise<void> {
  const [listener, sender] = [
    new pg.Client(connectionOptions(url)),
    new pg.Client(connectionOptions(url)),
  ];
  try {
    await Promise.all([listener.connect(), sender.connect()]);
    await listener.query('listen norngate_probe');
    const heard = once(listener, 'notification', {
      signal: AbortSignal.timeout(DATABASE_TIMEOUT_MS),
    });
    await Promise.all([heard, sender.query('notify norngate_probe')]);
  } catch (error) {
    if ((error as Error).name !== 'AbortError')
      throw new UsageError(`Cannot use Postgres: ${(error as Error).message}`);
    throw new UsageError(
      'LISTEN hears nothing on this connection, as behind PgBouncer in transaction mode. ' +
        'NORNGATE_DATABASE_URL (or DATABASE_URL) must bypass the pooler, or name a pool in session mode.',
    );
  } finally {
    await Promise.all([listener.end(), sender.end()]);
  }
}

/** Wakes waiting requests when a move on any replica names what they wait for. */
export class Signals {
  readonly #url: string;
  readonly #stopping: AbortSignal;
  readonly #watchers = new Map<string, Set<() => void>>();
  #client: pg.Client | undefined;

  constructor(url: string, stopping: AbortSignal) {
    this.#url = url;
    this.#stopping = stopping;
    repeat(HEARTBEAT_MS, stopping, () => this.#keepListening());
  }

  /** Returns the function that stops watching. A signal may also come when nothing has happened. */
  watch(name: string, onSignal: () => void): () => void {
    const watchers = this.#watchers.get(name) ?? new Set();
    this.#watchers.set(name, watchers.add(onSignal));
    return () => {
      watchers.delete(onSignal);
      if (watchers.size === 0) this.#watchers.delete(name);
    };
  }

  /** Calls `refresh` now, at each signal, and every `pollMs` for one that was missed. */
  async follow(name: string, pollMs: number, refresh: () => Promise<void>): Promise<void> {
    await refresh();
    repeat(pollMs, this.#stopping, refresh);
    // The poll meets the same failure, and reports it.
    this.watch(name, () => void refresh().catch(() => {}));
  }

  /**
   * Calls `isOver` now and at each signal, until it says yes, `ms` have passed or `abort` fires.
   * It watches before each look, so no signal falls between the look and the wait.
   */
  async until(
    name: string,
    ms: number,
    abort: AbortSignal,
    isOver: () => Promise<boolean>,
  ): Promise<void> {
    let expired = false;
    let wake = (): void => {};
    const onSignal = (): void => wake();
    const timer = setTimeout(() => {
      expired = true;
      wake();
    }, ms);
    const stopWatching = this.watch(name, onSignal);
    abort.addEventListener('abort', onSignal);
    try {
      while (!abort.aborted) {
        const isLastLook = expired;
        const woken = new Promise<void>((resolve) => (wake = resolve));
        if ((await isOver()) || isLastLook) return;
        await woken;
      }
    } finally {
      clearTimeout(timer);
      abort.removeEventListener('abort', onSignal);
      stopWatching();
    }
  }

  async #keepListening(): Promise<void> {
    try {
      if (this.#client) await this.#client.query('select 1');
      else await this.#listen();
    } catch {
      // Not logged: the pool meets the same outage.
      void this.#client?.end();
      this.#client = undefined;
    }
  }

  async #listen(): Promise<void> {
    const client = new pg.Client({
      ...connectionOptions(this.#url),
      query_timeout: DATABASE_TIMEOUT_MS,
    });
    this.#client = client;
    client.on('error', () => {});
    client.on('notification', ({ payload = '' }) =>
      this.#watchers.get(payload)?.forEach((wake) => wake()),
    );
    await client.connect();
    await client.query('listen norngate');
    // Signals were missed while nobody listened.
    for (const watchers of this.#watchers.values()) watchers.forEach((wake) => wake());
  }
}
