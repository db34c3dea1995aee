import type { Snapshot } from '../core/config/snapshot.ts';
import { Database } from '../core/store/database.ts';
import { Journal } from '../core/store/journal.ts';
import { applySnapshot } from '../core/store/snapshots.ts';

/** For a first configuration, without which Asgard does not start. */
export async function applyDirectly(url: string, snapshot: Snapshot): Promise<void> {
  const database = new Database(url);
  await applySnapshot(new Journal(database), snapshot).finally(() => database.close());
}
