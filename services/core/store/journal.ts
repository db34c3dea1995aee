import { randomUUID } from 'node:crypto';
import type { Entry } from '../ledger/record.ts';
import type { Database } from './database.ts';
import { GroupCommit } from './group-commit.ts';
import type { Moves } from './moves.ts';

const MiB = 1024 * 1024;
const ENTRY_LIMITS = { batchItems: 512, batchBytes: MiB / 4, queueBytes: 8 * MiB };
// A move takes a few locks, from a table that by default has 64 for each connection.
const MOVE_LIMITS = { batchItems: 64, batchBytes: 4 * MiB, queueBytes: 128 * MiB };

export interface MoveContext {
  /** The name of every key, resource, counter and approval that the move touches. */
  readonly locks: readonly (string | undefined)[];
  /** Recorded in the same transaction, if the move applies. */
  readonly entry?: Entry;
}

interface QueuedMove {
  readonly json: string;
  readonly locks: MoveContext['locks'];
}

/** The one way to write to the ledger. A promise resolves only after its commit. */
export class Journal {
  readonly #entries: GroupCommit<string, void>;
  readonly #moves: GroupCommit<QueuedMove, unknown>;

  constructor(database: Database) {
    this.#entries = new GroupCommit<string, void>(ENTRY_LIMITS, async (lines) => {
      const values = [lines.join('\n')];
      await database.run((_sql, pool) =>
        pool.query({ name: 'record', text: 'insert into inbox (entries) values ($1)', values }),
      );
      return [];
    });

    const writer = randomUUID();
    let batch = 0;
    this.#moves = new GroupCommit(MOVE_LIMITS, async (moves) => {
      const locks = moves.flatMap((move) => move.locks.filter((name) => name !== undefined));
      const values = [writer, ++batch, locks, `[${moves.map(({ json }) => json).join(',')}]`];
      const { rows } = await database.run((_sql, pool) =>
        pool.query<{ results: unknown[] }>({
          name: 'move',
          text: 'select apply_moves($1, $2, $3, $4) as results',
          values,
        }),
      );
      return rows.flatMap(({ results }) => results);
    });
  }

  record(entry: Entry): Promise<void> {
    const line = JSON.stringify(entry);
    return this.#entries.add(line, line.length);
  }

  move<Op extends keyof Moves>(
    op: Op,
    args: Moves[Op]['args'],
    { locks, entry }: MoveContext,
  ): Promise<Moves[Op]['result']> {
    // The entry goes as text, because jsonb refuses a NUL or half a surrogate pair.
    const json = JSON.stringify({ op, ...args, entry: entry && JSON.stringify(entry) });
    return this.#moves.add({ json, locks }, json.length) as Promise<Moves[Op]['result']>;
  }
}
