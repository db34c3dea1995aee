import type { Secrets } from '../config/secrets.ts';
import { Database } from '../store/database.ts';
import { Journal } from '../store/journal.ts';
import type { Keyring } from '../store/keyring.ts';
import { Signals } from '../store/signals.ts';
import { Snapshots } from '../store/snapshots.ts';

/** A process's ways into Postgres. */
export interface Store {
  readonly database: Database;
  readonly journal: Journal;
  readonly signals: Signals;
  readonly snapshots: Snapshots;
  /** Aborts when the process begins to drain. */
  readonly stopping: AbortSignal;
}

/** What every service in a process shares. */
export interface Core extends Store {
  readonly keyring: Keyring;
}

export interface GateCore extends Core {
  readonly secrets: Secrets;
}

export async function openStore(url: string, stopping: AbortSignal): Promise<Store> {
  const database = new Database(url);
  const signals = new Signals(url, stopping);
  const snapshots = await Snapshots.follow(database, signals, stopping);
  return { database, journal: new Journal(database), signals, snapshots, stopping };
}

export async function isReady({ stopping, snapshots, database }: Core): Promise<boolean> {
  return !stopping.aborted && snapshots.isReadable && (await database.isReachable());
}
