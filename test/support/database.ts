import { connect, createServer } from 'node:net';
import pg from 'pg';
import { atEnd } from './processes.ts';
import { listen } from './upstream.ts';

/** Keeps every writer from a table, until the function that it gives is called. */
export async function lockTable(stack, table) {
  const connection = new pg.Client(stack.info().databaseUrl);
  await connection.connect();
  atEnd(() => connection.end());
  await connection.query(`begin; lock table ${table} in exclusive mode`);
  return () => connection.query('commit');
}

/**
 * A way to Postgres that can be cut, or led to another port. `tap(bytes)` sees what clients send,
 * and may swallow it with 'query', or the answer to it with 'answer'.
 */
export async function startCable(databaseUrl) {
  const url = new URL(databaseUrl);
  const sockets = new Set();
  let isCut = false;
  const cable = {
    port: Number(url.port),
    tap: () => {},
    onSwallowed: () => {},
    setCut: (value) => {
      isCut = value;
      for (const socket of sockets) socket[value ? 'pause' : 'resume']();
    },
  };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: cable.port, host: '127.0.0.1', noDelay: true });
    let swallows;
    near.on('data', (bytes) => {
      swallows ??= cable.tap(bytes);
      if (swallows === 'query') cable.onSwallowed();
      else far.write(bytes);
    });
    far.on('data', (bytes) => (swallows ? cable.onSwallowed() : near.write(bytes)));
    for (const [one, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(one);
      one.on('error', () => {}).on('close', () => other.end());
      if (isCut) one.pause();
    }
  });
  url.port = await listen(server);
  return Object.assign(cable, { url: url.href });
}
