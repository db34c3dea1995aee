// A Postgres of a test's own, which nothing starts again.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { randomPort } from '../../services/cli/stack/ports.ts';
import { findPostgres } from '../../services/cli/stack/postgres-binaries.ts';
import { run } from '../../services/cli/stack/tools.ts';
import { atEnd, tempFolder } from './processes.ts';
import { client } from './stack.ts';
import { until } from './wait.ts';

/** With `standbyOf`, a streaming copy of that one under the name `standby`. */
export async function startCluster({ standbyOf } = {}) {
  const { folder, options } = await findPostgres(console.error);
  const home = tempFolder();
  chmodSync(home, 0o777);
  const data = join(home, 'data');
  await (standbyOf
    ? run(
        join(folder, 'pg_basebackup'),
        ['-d', `${standbyOf.url}?application_name=standby`, '-D', data, '-R', '-c', 'fast'],
        options,
      )
    : run(
        join(folder, 'initdb'),
        ['-D', data, '-U', 'norngate', '-A', 'trust', '-E', 'UTF8'],
        options,
      ));
  const port = await randomPort();
  const url = `postgres://norngate@127.0.0.1:${port}/postgres`;
  const sql = (text) => client({ databaseUrl: url }).sql(text);
  let server;
  const cluster = {
    url,
    port,
    sql,
    async start() {
      const args = ['-D', data, '-h', '127.0.0.1', '-p', String(port), '-k', ''];
      server = spawn(join(folder, 'postgres'), args, { ...options, stdio: 'ignore' });
      await until(() => sql('select 1').catch(() => false));
    },
    /** Without a checkpoint, and without a word to its clients. */
    async crash() {
      if (server.kill('SIGQUIT')) await once(server, 'exit');
    },
  };
  atEnd(() => cluster.crash());
  await cluster.start();
  return cluster;
}
