import { sql } from 'kysely';
import { Refusal } from '../core/problems/refusal.ts';
import type { Core } from '../core/runtime/core.ts';
import { repeat } from '../core/runtime/repeat.ts';

const MAX_BYTES = 4 * 1024 ** 3;
const LOOK_MS = 1000;

/** Records are not evidence until they are chained and signed, so only so many may wait for Asgard. */
export class Backlog {
  #isFull = false;

  constructor({ database, stopping }: Core, maxRecords: number) {
    repeat(LOOK_MS, stopping, async () => {
      const isFull = sql<
        boolean | null
      >`sum(entries) > ${maxRecords} or sum(octet_length(sealed)) > ${MAX_BYTES}`;
      const row = await database.run((db) =>
        db.selectFrom('inbox').select(isFull.as('isFull')).executeTakeFirstOrThrow(),
      );
      this.#isFull = row.isFull === true;
    });
  }

  requireRoom(): void {
    if (this.#isFull) throw new Refusal('ledger-backlog');
  }
}
