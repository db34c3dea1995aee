import { readdirSync, readFileSync } from 'node:fs';
import { inflateRawSync } from 'node:zlib';
import { expect } from '@jest/globals';
import { keyringOf } from './journal.ts';

/** Every row of every table, with all that the keyring opens opened, and every log. */
export async function everythingStored(stack) {
  await stack.asgard('/v1/audit?limit=1');
  const keyring = keyringOf(stack);
  const open = {
    inbox: ({ sealed, writer, number }) => keyring.open(sealed, `batch/${writer}/${number}`),
    payloads: ({ sealed, first_index: first }) =>
      inflateRawSync(keyring.open(sealed, `payloads/${first}`)),
    write_keys: ({ sealed_answer: sealed, key }) => sealed && keyring.open(sealed, key),
    approvals: ({ sealed_payload: sealed, id }) => sealed && keyring.open(sealed, id),
    executions: ({ sealed_scope: scope, sealed_ending: ending, id, owner }) => [
      keyring.open(scope, `${id}/${owner}`),
      ending && keyring.open(ending, id),
    ],
  };
  const columns = await stack.sql(
    `select table_name::text, data_type from information_schema.columns where table_schema = 'public'`,
  );
  const tablesOf = (list) => new Set(list.map(({ table_name: name }) => name));
  // A new table of sealed data must be opened here too.
  expect(tablesOf(columns.filter(({ data_type: type }) => type === 'bytea'))).toEqual(
    new Set([...Object.keys(open), 'set_aside', 'signing_keys', 'sessions', 'terminal_input']),
  );
  const texts = readdirSync(`${stack.state}/logs`).map((name) =>
    readFileSync(`${stack.state}/logs/${name}`, 'utf8'),
  );
  for (const table of tablesOf(columns)) {
    for (const row of await stack.sql(`select * from ${table}`))
      texts.push(...Object.values(row).map(String), String(open[table]?.(row)));
  }
  return texts.join('\n');
}
