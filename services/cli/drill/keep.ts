import { createWriteStream, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Evidence } from './evidence.ts';

/** A file for each part, with an item a line. The ledger and its keys are as `audit verify` reads them. */
export async function keepEvidence(
  folder: string,
  { ledger, writes, replies, visits, receipts, keys, ...rest }: Evidence,
): Promise<void> {
  mkdirSync(folder);
  const write = (name: string, items: readonly unknown[]): Promise<void> =>
    pipeline(
      function* () {
        for (const item of items)
          yield `${typeof item === 'string' ? item : JSON.stringify(item)}\n`;
      },
      createWriteStream(join(folder, name)),
    );
  for (const [name, items] of Object.entries({ ledger, writes, replies, visits, receipts }))
    await write(`${name}.jsonl`, items);
  await write('keys.json', [{ keys }]);
  await write('run.json', [rest]);
}
