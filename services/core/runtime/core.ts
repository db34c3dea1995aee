import type { Secrets } from '../config/secrets.ts';
import type { Database } from '../store/database.ts';
import type { Journal } from '../store/journal.ts';
import type { Keyring } from '../store/keyring.ts';
import type { Signals } from '../store/signals.ts';
import type { Snapshots } from '../store/snapshots.ts';

/** What every service in a process shares. */
export interface Core {
  readonly database: Database;
  readonly journal: Journal;
  readonly snapshots: Snapshots;
  readonly keyring: Keyring;
  /** Aborts when the process begins to drain. */
  readonly stopping: AbortSignal;
}

export interface GateCore extends Core {
  readonly signals: Signals;
  readonly secrets: Secrets;
}

export async function isReady({ stopping, snapshots, database }: Core): Promise<boolean> {
  return !stopping.aborted && snapshots.isReadable && (await database.isReachable());
}
