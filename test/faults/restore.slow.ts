import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { expectProblem } from '../support/http.ts';
import { norngate, tempFolder } from '../support/processes.ts';
import { startStack, up } from '../support/stack.ts';
import { until } from '../support/wait.ts';

test('after a restore, writes stop until an admin acknowledges it, and an auditor finds it', async () => {
  let stack = await startStack();
  const { state, config, upstream } = stack;
  const [data, folder] = [join(state, 'postgres/data'), tempFolder()];
  const restart = async (meanwhile = () => {}) => {
    await stack.running.stop();
    meanwhile();
    stack = await up(['--config', config], { state });
  };
  const restore = (name) =>
    restart(() => {
      rmSync(data, { recursive: true });
      execFileSync('cp', ['-a', join(folder, name), data]);
    });
  const write = (key) => stack.write(`/records/${key}`, {}, { key });
  const kept = await write('kept');
  await restart(() => execFileSync('cp', ['-a', data, join(folder, 'backup')]));
  expect((await write('lost')).status).toBe(200);
  writeFileSync(join(folder, 'since'), (await stack.asgard('/v1/checkpoint')).text);
  const verify = () =>
    norngate(['audit', 'verify', '--since', join(folder, 'since'), '--state-dir', state]);
  expect((await verify()).status).toBe(0);

  await restore('backup');
  expectProblem(await write('lost'), 503, 'ledger-rolled-back');
  expect((await write('kept')).outcomeId).toBe(kept.outcomeId);
  // Reads go on, and soon make the ledger longer than it was.
  for (let count = 0; count < 20; count++)
    expect((await stack.read('/records/1')).status).toBe(200);
  expect((await verify()).status).toBe(1);
  await restart();
  expectProblem(await write('lost'), 503, 'ledger-rolled-back');
  expect(upstream.writes('/records/lost')).toHaveLength(1);

  expect((await stack.operate('ledger.acknowledge')).json).toEqual({ acknowledged: true });
  expect((await write('new')).status).toBe(200);
  expect((await stack.operate('ledger.acknowledge')).json).toEqual({ acknowledged: false });
  const { records } = (await stack.asgard('/v1/audit?order=asc&kind=control&limit=1000')).json;
  expect(records.map(({ reason }) => reason).filter(Boolean)).toEqual([
    'applied',
    'rolled-back',
    'acknowledged',
  ]);

  // Backups from before and after an acknowledgement, restored in turn.
  await restart(() => execFileSync('cp', ['-a', data, join(folder, 'acknowledged')]));
  await restore('backup');
  await stack.operate('ledger.acknowledge');
  expect((await write('third')).status).toBe(200);
  await restore('acknowledged');
  expectProblem(await write('third'), 503, 'ledger-rolled-back');
  await stack.operate('ledger.acknowledge');

  // From inside, a restart looks like a restore.
  const { asgard, postgres } = stack.info().pids;
  process.kill(asgard[0], 'SIGSTOP');
  process.kill(postgres[0], 'SIGQUIT');
  await until(() => stack.info().pids.postgres[0] !== postgres[0]);
  await stack.untilFlowing();
  expectProblem(await write('unchecked'), 503, 'ledger-unchecked');
  process.kill(asgard[0], 'SIGCONT');
  await until(async () => (await write('unchecked')).status === 200);
});
