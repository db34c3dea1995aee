// Logs, commands and terminals on real containers, through two replicas of Asgard.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { document } from '../support/config.ts';
import { expectFault } from '../support/contract.ts';
import { startIssuer } from '../support/issuer.ts';
import { startAsgard } from '../support/remote.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/wait.ts';
import { openTerminal, OUR_LABELS, requestFor } from './explorer.ts';
import { startPodman } from './podman.ts';
import { terminalCases } from './terminals.cases.ts';
import { INSTALL_MS } from './tools.ts';

const component = (name) => ({ ...OUR_LABELS, 'app.kubernetes.io/component': name });

const world = {};
let podman, env, issuer, stack, replicas, gate, stopped, foreign;
beforeAll(async () => {
  [podman, issuer] = await Promise.all([startPodman(), startIssuer()]);
  gate = await podman.container('gate', component('gate'), 'echo one; sleep 0.1; echo two >&2');
  stopped = await podman.container('stopped', component('envoy'));
  await podman.stop(stopped);
  foreign = [
    await podman.container('unlabelled', {}),
    await podman.container('database', component('postgres')),
    await podman.container('of-prod', { ...component('gate'), 'norngate.io/environment': 'prod' }),
  ];
  env = {
    NORNGATE_RUNTIME: 'podman',
    NORNGATE_RUNTIME_SOCKET: podman.socketPath,
    NORNGATE_RUNTIME_EXEC: 'true',
  };
  const roles = { claims: { roles: 'groups' }, roleMap: { admins: ['norngate:admin'] } };
  const corp = document('Issuer', 'corp', {
    url: issuer.url,
    audience: 'norngate',
    tenants: ['acme'],
    ...roles,
  });
  stack = await startStack({ env, more: [corp] });
  replicas = [stack, await startAsgard(stack, env)];
  Object.assign(world, { podman, env, stack, replicas, gate });
}, INSTALL_MS);

const admin = async (sub, claims) => ({
  token: await issuer.sign({ sub, groups: ['admins'], ...claims }),
});
const stream = (name, more, { id = gate, as, on = stack } = {}) =>
  on.machine.call(name, { as, body: requestFor(id, more) });
const textOf = async (name, more) => (await (await stream(name, more)).ended).text;
const running = (text) =>
  until(async () => (await podman.processes(gate)).some((line) => line.startsWith(text)));
async function expectNothingLeft(withinMs = 5000) {
  await until(async () => (await podman.processes(gate)).length === 0, withinMs).catch(() => {});
  expect(await podman.processes(gate)).toEqual([]);
}

test("only NornGate's own containers can be listed, read or entered", async () => {
  expect((await stack.operate('runtime.list')).json).toMatchObject([
    { ref: { provider: 'podman', resource_id: gate }, state: { observed: 'running' } },
    {
      ref: { resource_id: stopped },
      state: { observed: 'exited' },
      relationship: { component: 'envoy' },
    },
  ]);
  expect((await stack.machine.discover()).capabilities).toEqual(
    expect.arrayContaining(['streams.logs', 'streams.terminal']),
  );
  expect((await stack.operate('runtime.capabilities')).json.capabilities).toContain(
    'container.terminal',
  );
  for (const id of [...foreign, 'gate', gate.slice(0, 12), `${gate}/../${foreign[0]}`]) {
    expectFault(await stream('logs', {}, { id }), 'source_missing', 'not_found', 404);
    expectFault(
      await stream('exec', { command: ['true'] }, { id }),
      'source_missing',
      'not_found',
      404,
    );
    expectFault((await openTerminal(replicas, id)).opened, 'source_missing', 'not_found', 404);
  }
  expectFault(
    await stream('exec', { command: ['true'] }, { id: stopped }),
    'conflict',
    'container_stopped',
    409,
  );
  for (const more of [{ resource_kind: 'host' }, { tty: true }])
    expectFault(
      await stream('exec', { command: ['true'], ...more }),
      'unsupported_operation',
      'stream_unsupported',
      501,
    );
});

test('commands need their own setting, and a runtime that is gone is named', async () => {
  const { machine, running: asgard } = await startAsgard(stack, {
    ...env,
    NORNGATE_RUNTIME_EXEC: '',
    NORNGATE_RUNTIME_SOCKET: `${podman.socketPath}.gone`,
  });
  const on = { machine };
  expect((await machine.discover()).capabilities.slice(5)).toEqual(['streams.logs']);
  expectFault(
    await stream('exec', { command: ['true'] }, { on }),
    'unsupported_operation',
    'exec_disabled',
    501,
  );
  expectFault(
    (await openTerminal([on], gate)).opened,
    'unsupported_operation',
    'exec_disabled',
    501,
  );
  expectFault(await stream('logs', {}, { on }), 'runtime_unavailable', 'runtime_failed', 500);
  await asgard.stop();
});

test('logs are selected, and followed live from idle until the token expires', async () => {
  expect(await textOf('logs')).toBe('one\ntwo\n');
  expect(await textOf('logs', { tail: 1 })).toBe('two\n');
  expect(await textOf('logs', { since: new Date().toISOString() })).toBe('');

  const exp = Math.floor(Date.now() / 1000) + 5;
  const live = await stream(
    'logs',
    { follow: true, tail: 0 },
    { as: await admin('ål\r\nice', { exp }) },
  );
  expect(live.headers).toMatchObject({
    'x-baseharbor-stream-id': expect.stringMatching(/^stream_[0-9a-f]{32}$/),
    'x-baseharbor-stream-kind': 'logs',
    'x-baseharbor-resource-kind': 'container',
    'x-baseharbor-resource-id': gate,
    'x-baseharbor-actor-subject': '%C3%A5l%0D%0Aice',
    'x-baseharbor-target': 'local',
  });
  await textOf('exec', { command: ['sh', '-c', 'echo three > /proc/1/fd/1'] });
  await until(() => live.text === 'three\n', 3000);
  await live.ended;
  expect(Math.abs(Date.now() - exp * 1000)).toBeLessThan(1000);
});

test("a command's words stay words, its output is whole, and it ends with its client", async () => {
  const words = ['$(id)', '; id', "'", '"$@"', '', '-n'];
  expect(await textOf('exec', { command: ['printf', '<%s>', ...words] })).toBe(
    words.map((word) => `<${word}>`).join(''),
  );
  expect(await textOf('exec', { command: ['missing'] })).toContain('not found');
  expect((await textOf('exec', { command: ['seq', '500000'] })).split('\n')).toHaveLength(500_001);

  const endless = await stream('exec', { command: ['env', '-i', '/bin/sleep', '600'] });
  await running('/bin/sleep 600');
  endless.close();
  await expectNothingLeft();
});

describe('a terminal', () => terminalCases(world, { admin, running, expectNothingLeft }));
