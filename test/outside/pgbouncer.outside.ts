import { machine } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { randomPort } from '../../services/cli/stack/ports.ts';
import { unpackFromDebian } from '../../services/cli/stack/postgres-installers.ts';
import { startCluster } from '../support/cluster.ts';
import { allow } from '../support/config.ts';
import { norngate, start, tempFolder } from '../support/processes.ts';
import { client, startStack } from '../support/stack.ts';
import { times } from '../support/wait.ts';
import { INSTALL_MS, installed } from './tools.ts';

let urlOf;
beforeAll(async () => {
  const prefix = await installed('pgbouncer', (folder) =>
    unpackFromDebian(folder, async () => 'pgbouncer'),
  );
  const libraries = join(prefix, 'usr/lib', `${machine()}-linux-gnu`);
  const [cluster, port] = [await startCluster(), await randomPort()];
  const pool = (mode) =>
    `${mode} = host=127.0.0.1 port=${cluster.port} dbname=postgres user=norngate pool_mode=${mode}`;
  const settings = [
    '[databases]',
    pool('session'),
    pool('transaction'),
    '[pgbouncer]',
    `listen_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = any\ndefault_pool_size = 50`,
    process.getuid() === 0 ? 'user = nobody' : '',
  ];
  const running = start(
    join(prefix, 'usr/sbin/pgbouncer'),
    [join(tempFolder({ ini: settings.join('\n') }), 'ini')],
    { env: { LD_LIBRARY_PATH: libraries } },
  );
  urlOf = (mode) => `postgres://norngate@127.0.0.1:${port}/${mode}`;
  await running.until(() =>
    client({ databaseUrl: urlOf('session') })
      .sql('select 1')
      .catch(() => false),
  );
}, INSTALL_MS);

test('it works in session mode, and refuses to start in transaction mode', async () => {
  const stack = await startStack({
    replicas: 2,
    env: { DATABASE_URL: urlOf('session') },
    gate: { timeouts: { approval: '5m' } },
    rules: [allow('refund', { approval: { approvers: ['finance'] } })],
  });
  const writes = await times(20, () => stack.write('/records/1', {}));
  const held = stack.write('/refunds', { n: 1 });
  await stack.decide((await stack.pending({ n: 1 })).approvalId, 'approve');
  expect([...writes, await held].map(({ status }) => status)).toEqual(Array(21).fill(200));

  const env = {
    NORNGATE_DATABASE_URL: urlOf('transaction'),
    NORNGATE_KEYRING: join(stack.state, 'keyring'),
  };
  const refused = {
    status: 2,
    stderr: expect.stringMatching(/NORNGATE_DATABASE_URL .* must bypass/),
  };
  expect(
    await Promise.all(['gate', 'asgard'].map((name) => norngate(['serve', name], { env }))),
  ).toMatchObject([refused, refused]);
});
