// Faults that are planted in a running stack. The later tests leave theirs in.
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { loadConfig } from '../../services/core/config/load.ts';
import { sandboxId } from '../../services/core/rehearsal/dry-run.ts';
import { newKeyringText } from '../../services/core/store/keyring.ts';
import { startCluster } from '../support/cluster.ts';
import { norngate, tempFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import {
  agent,
  approver,
  config,
  doctor,
  expectFound,
  folder,
  local,
  remote,
  server,
  stack,
  upstream,
} from './deployment.ts';

let standby;

async function commitOn(names) {
  const setting = 'synchronous_standby_names';
  await stack.sql(`alter system set ${setting} = '${names}'`);
  await stack.sql('select pg_reload_conf()');
  await until(async () => (await stack.sql(`show ${setting}`))[0][setting] === names);
}

test('with little to go by, it says what it could not check', async () => {
  const { status, findings } = await remote(['--gateway', stack.gateway], {}, approver.token);
  const passed = findings.filter((finding) => finding.status !== 'unchecked');
  expect([status, passed.map(({ check }) => check)]).toEqual([0, ['asgard', 'gateway', 'clocks']]);
});

test('wrong keyrings, a gate that records elsewhere, and an Envoy that fails open', async () => {
  const { stdout } = await norngate(['envoy', 'render', 'gateway', '--config', config]);
  const files = tempFolder({
    keyring: newKeyringText(),
    other: newKeyringText(),
    'envoy.yaml': stdout.replace(/^( +)status_on_error:/m, '$1failure_mode_allow: true\n$&'),
  });
  const elsewhere = await server((_request, response) =>
    response.writeHead(401, { 'x-norngate-request-id': `req_${'0'.repeat(32)}` }).end(),
  );
  const env = {
    NORNGATE_DATABASE_URL: stack.info().databaseUrl,
    NORNGATE_KEYRING: join(files, 'keyring'),
    NORNGATE_SIGNING_KEYRING: join(files, 'other'),
  };
  expectFound(
    await remote(['--gateway', elsewhere, '--envoy', join(files, 'envoy.yaml')], env),
    1,
    /^fault keyring: Version 1 /m,
    /^fault signing-keyring: .* does not open/m,
    /^fault file-modes: .*keyring lets other users in/m,
    /^fault recording: .* no record/m,
    /^fault envoy: .* other filters than/m,
  );
  expectFound(
    await doctor([], {
      ...env,
      NORNGATE_DATABASE_URL: `${env.NORNGATE_DATABASE_URL}?options=-c%20synchronous_commit%3Doff`,
      NORNGATE_SIGNING_KEYRING: env.NORNGATE_KEYRING,
    }),
    1,
    /^fault database: .*synchronous_commit off/m,
    /^fault signing-keyring: .* shares a key/m,
    /^unchecked asgard/m,
  );
});

test('a synchronous standby is no fault', async () => {
  // A standby has its primary's password, and needs as many connections.
  const url = stack.info().databaseUrl;
  process.env.PGPASSWORD = new URL(url).password;
  await stack.sql('alter system set max_connections = 200');
  standby = await startCluster({ standbyOf: { url } });
  await commitOn('standby');
  await until(
    async () =>
      (await stack.sql("select from pg_stat_replication where sync_state = 'sync'")).length,
  );
  const { status, findings } = await local();
  expect(findings).toContainEqual({
    check: 'failover',
    status: 'ok',
    detail: 'Every commit waits for standby.',
  });
  expect(status).toBe(0);
});

test('an edited ledger, a restore, an open secret and a standby that lags', async () => {
  upstream.on('/v1/pets', (response) => response.destroy());
  const write = () => stack.ask('/v1/pets', { name: 'Rex' }, { as: agent });
  await stack.decide((await write()).json.approvalId, 'approve', approver);
  await write();
  await stack.sql('alter system set full_page_writes = off');
  await commitOn('');
  const lab = loadConfig(config).realmsByHost.get('lab');
  const [resource] = lab.resources;
  await stack.sql(`
    alter table ledger_segments disable trigger append_only;
    update ledger_segments set records = replace(records, '"applied"', '"forged"') where first_index = 0;
    update ledger_check set is_rolled_back = true;
    insert into set_aside values (1, gen_random_uuid(), 1, '', 3);
    insert into closed_sandboxes values ('${sandboxId({ realm: lab, resource }, resource.sandbox)}')`);
  for (const path of ['', 'secrets', 'secrets/api-token']) chmodSync(join(folder, path), 0o755);
  // Envoy notices only a file that is moved into place.
  const routes = join(stack.state, 'envoy/routes.json');
  writeFileSync(routes, readFileSync(routes, 'utf8').replace('"version_info":"', '$&new'));
  expectFound(
    await local('--config', config),
    1,
    /^fault secrets: Other users can open/m,
    /^fault failover: No commit waits for standby/m,
    /^warning database: .*full_page_writes/m,
    /^fault append-only: .*ledger_segments/m,
    /^fault envoy: The running Envoy has not loaded/m,
    /^warning backlog: .*set aside.*: 3/m,
    /^fault restore: Writes are stopped/m,
    /^fault ledger: The ledger does not verify/m,
    /^warning outcomes: .*out_\w+/m,
    /^fault sandboxes: Writes to x /m,
  );
});

test('a frozen Asgard and a lost standby are found within the limit', async () => {
  const { pids } = stack.info();
  process.kill(pids.asgard[0], 'SIGSTOP');
  try {
    await stack.read('/v1/pets', { as: agent });
    await stack.sql("update ledger_check set is_rolled_back = false, epoch = 'earlier'");
    await standby.crash();
    await commitOn('standby');
    expectFound(
      await local('--timeout', '2'),
      1,
      /^fault asgard: No answer within 2 s/m,
      /^fault backlog: Records that have waited/m,
      /^fault failover: .* and 0 are in step/m,
      /^fault restore: Writes wait/m,
      /^unchecked ledger/m,
    );
  } finally {
    await commitOn('');
    process.kill(pids.asgard[0], 'SIGCONT');
  }
});
