// Any operation's result, for a person.
import { tableOf } from '../ledger/views.ts';
import { oneLine } from '../terminal.ts';

type Fields = Record<string, unknown>;

/** A list wider than this is shown a row at a time. */
const MAX_TABLE_WIDTH = 120;

export function describeResult(result: unknown): string {
  if (!isRows(result) && !isObject(result))
    return Array.isArray(result) && result.length === 0 ? 'There are none.' : tableOf([[result]]);
  if (isRows(result)) return listOf(result);
  const fields = Object.entries(result);
  const facts = flattened(Object.fromEntries(fields.filter(([, value]) => !isRows(value))));
  const lists = fields.flatMap(([name, value]) =>
    isRows(value) ? [`${facts.length > 0 ? `${oneLine(name)}:\n` : ''}${listOf(value)}`] : [],
  );
  return [tableOf(facts), ...lists].filter(Boolean).join('\n\n');
}

function listOf(rows: readonly Fields[]): string {
  const flat = rows.map((row) => new Map(flattened(row)));
  const columns = [...new Set(flat.flatMap((row) => [...row.keys()]))];
  const table = tableOf([
    columns.map((name) => name.toUpperCase()),
    ...flat.map((row) => columns.map((name) => row.get(name))),
  ]);
  if (table.split('\n').every((line) => line.length <= MAX_TABLE_WIDTH)) return table;
  return flat.map((row) => tableOf([...row])).join('\n\n');
}

function flattened(fields: Fields, prefix = ''): [string, unknown][] {
  return Object.entries(fields).flatMap(([name, value]): [string, unknown][] => {
    if (name === 'contract_version') return [];
    if (isObject(value)) return flattened(value, `${prefix}${name}.`);
    const isWords = Array.isArray(value) && value.every((each) => typeof each === 'string');
    return [[prefix + name, isWords ? value.join(', ') || null : value]];
  });
}

function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isRows(value: unknown): value is Fields[] {
  return Array.isArray(value) && value.length > 0 && value.every(isObject);
}
