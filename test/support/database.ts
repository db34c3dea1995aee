import pg from 'pg';
import { atEnd } from './processes.ts';

/** Keeps every writer from a table, until the function that it gives is called. */
export async function lockTable(stack, table) {
  const connection = new pg.Client(stack.info().databaseUrl);
  await connection.connect();
  atEnd(() => connection.end());
  await connection.query(`begin; lock table ${table} in exclusive mode`);
  return () => connection.query('commit');
}
