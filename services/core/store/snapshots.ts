import { compileSnapshot, type Snapshot } from '../config/snapshot.ts';
import { Refusal } from '../problems/refusal.ts';
import { log } from '../runtime/log.ts';
import { repeat } from '../runtime/repeat.ts';
import { UsageError } from '../runtime/usage-error.ts';
import type { Database, Sql } from './database.ts';

const POLL_MS = 500;
/** The two halves of one write may straddle a change, so a few snapshots stay compiled. */
const MAX_COMPILED = 4;

export async function applySnapshot(sql: Sql, { hash, text }: Snapshot): Promise<void> {
  if ((await hashInForce(sql)) === hash) return;
  await sql
    .insertInto('snapshots')
    .values({ hash, documents: text })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  await sql.insertInto('applied_snapshots').values({ hash }).execute();
}

async function hashInForce(sql: Sql): Promise<string | undefined> {
  const latest = sql
    .selectFrom('applied_snapshots')
    .select('hash')
    .orderBy('position', 'desc')
    .limit(1);
  return (await latest.executeTakeFirst())?.hash;
}

/** Follows the configuration in force. */
export class Snapshots {
  readonly #database: Database;
  readonly #compiled = new Map<string, Promise<Snapshot>>();
  #hash = '';
  #current: Snapshot | undefined;

  private constructor(database: Database) {
    this.#database = database;
  }

  static async follow(database: Database, stopping: AbortSignal): Promise<Snapshots> {
    const snapshots = new Snapshots(database);
    await snapshots.#refresh();
    repeat(POLL_MS, stopping, () => snapshots.#refresh());
    return snapshots;
  }

  get isReadable(): boolean {
    return this.#current !== undefined;
  }

  get hash(): string {
    return this.#hash;
  }

  /** Refuses while the snapshot in force is one that this version cannot read: the last one may allow more. */
  get current(): Snapshot {
    if (!this.#current) throw new Refusal('snapshot-unreadable');
    return this.#current;
  }

  byHash(hash: string): Promise<Snapshot> {
    let snapshot = this.#compiled.get(hash);
    if (!snapshot) {
      const [oldest] = this.#compiled.keys();
      if (oldest && this.#compiled.size >= MAX_COMPILED) this.#compiled.delete(oldest);
      snapshot = this.#load(hash);
      this.#compiled.set(hash, snapshot);
      snapshot.catch(() => this.#compiled.delete(hash));
    }
    return snapshot;
  }

  async #load(hash: string): Promise<Snapshot> {
    const { documents } = await this.#database.run((sql) =>
      sql
        .selectFrom('snapshots')
        .select('documents')
        .where('hash', '=', hash)
        .executeTakeFirstOrThrow(),
    );
    return compileSnapshot(JSON.parse(documents) as unknown[]);
  }

  async #refresh(): Promise<void> {
    const hash = await this.#database.run(hashInForce);
    if (!hash)
      throw new UsageError(
        'No configuration is applied. Run "norngate migrate --config PATH" first.',
      );
    if (hash === this.#hash) return;
    try {
      this.#current = await this.byHash(hash);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      log.error({ err: error, snapshot: hash }, 'cannot read the configuration in force');
      this.#current = undefined;
    }
    this.#hash = hash;
  }
}
