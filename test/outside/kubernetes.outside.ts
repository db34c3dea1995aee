// A real kube-apiserver, with no more rights than the manual lists. A kubelet would change the
// machine's settings, so a stand-in answers for the node: it runs nothing.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { WebSocketServer } from 'ws';
import { parse } from 'yaml';
import { expectFault } from '../support/contract.ts';
import { tempFolder } from '../support/processes.ts';
import { startStack } from '../support/stack.ts';
import { listen } from '../support/upstream.ts';
import { until } from '../support/wait.ts';
import { startApiServer } from './api-server.ts';
import { openTerminal, OUR_LABELS, requestFor } from './explorer.ts';
import { INSTALL_MS } from './tools.ts';

const asked = [];
let stack, ids;
beforeAll(async () => {
  const { call, folder, server } = await startApiServer({
    moreTokens: 'of-asgard,asgard,2\n',
    moreFlags: {
      'disable-admission-plugins': 'ServiceAccount',
      'kubelet-preferred-address-types': 'InternalIP',
      // Or it would speak SPDY to the stand-in.
      'feature-gates': 'TranslateStreamCloseWebsocketRequests=false',
    },
  });
  const api = async (...args) => {
    const answer = await call(...args);
    if (answer.status >= 300) throw new Error(answer.text);
    return answer.json;
  };
  const [cert, key] = ['crt', 'key'].map((ending) =>
    readFileSync(join(folder, `apiserver.${ending}`)),
  );
  const status = {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: await listen(standInKubelet({ cert, key })) } },
  };
  await api('/api/v1/nodes', { metadata: { name: 'node' }, status });

  const pod = async (namespace, name, labels, names, isRunning) => {
    const path = `/api/v1/namespaces/${namespace}/pods`;
    const containers = names.map((each) => ({ name: each, image: 'norngate' }));
    const spec = { containers, nodeName: isRunning ? 'node' : undefined };
    const made = await api(path, { metadata: { name, labels }, spec });
    const containerStatuses = containers.map((each) => ({
      ...each,
      imageID: '',
      ready: true,
      restartCount: 0,
      state: { running: {} },
    }));
    if (isRunning)
      await api(`${path}/${name}/status`, { ...made, status: { containerStatuses } }, 'PUT');
    return made.metadata.uid;
  };
  for (const name of ['ours', 'theirs']) await api('/api/v1/namespaces', { metadata: { name } });
  ids = {
    shop: await pod('ours', 'shop', OUR_LABELS, ['application', 'envoy'], true),
    gate: await pod('ours', 'gate', OUR_LABELS, ['gate']),
    unlabelled: await pod('ours', 'unlabelled', {}, ['gate'], true),
    elsewhere: await pod('theirs', 'gate', OUR_LABELS, ['gate'], true),
  };

  const [, role] = /```yaml\n([^`]*kind: Role[^`]*)```/.exec(
    readFileSync('docs/machine-interface.md', 'utf8'),
  );
  const rbac = '/apis/rbac.authorization.k8s.io/v1/namespaces/ours';
  const { metadata } = await api(`${rbac}/roles`, parse(role));
  await api(`${rbac}/rolebindings`, {
    metadata: { name: 'asgard' },
    roleRef: { kind: 'Role', name: metadata.name },
    subjects: [{ kind: 'User', name: 'asgard' }],
  });
  const kubeconfig = JSON.stringify({
    clusters: [
      { name: 'test', cluster: { server, 'certificate-authority': join(folder, 'apiserver.crt') } },
    ],
    users: [{ name: 'test', user: { token: 'of-asgard' } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  });
  stack = await startStack({
    env: {
      NORNGATE_RUNTIME: 'kubernetes',
      NORNGATE_RUNTIME_NAMESPACE: 'ours',
      NORNGATE_RUNTIME_KUBECONFIG: join(tempFolder({ kubeconfig }), 'kubeconfig'),
      NORNGATE_RUNTIME_EXEC: 'true',
    },
  });
}, INSTALL_MS);

/** A terminal here repeats its input and its size, and exits with 7 at "exit". */
function standInKubelet(pair) {
  const note = ({ url }) => asked[asked.push(new URL(url, 'https://node')) - 1];
  const server = createServer(pair, (request, response) => {
    response.write('a line\n');
    if (!note(request).searchParams.has('follow')) response.end();
  });
  new WebSocketServer({ server }).on('connection', (socket, request) => {
    const say = (channel, text) =>
      socket.send(Buffer.concat([Buffer.of(channel), Buffer.from(text)]));
    const exit = (status) => say(3, JSON.stringify(status));
    if (!note(request).searchParams.has('tty')) {
      say(1, 'out ');
      say(2, 'error');
      exit({ status: 'Success' });
    }
    socket.on('message', (message) => {
      if (!message.includes('exit')) return say(1, `${message[0]}:${message.subarray(1)}`);
      exit({ status: 'Failure', details: { causes: [{ reason: 'ExitCode', message: '7' }] } });
    });
  });
  return server;
}

const stream = (name, id, more) => stack.machine.call(name, { body: requestFor(id, more) });

test("the inventory has NornGate's containers in its namespace, and no application's", async () => {
  expect((await stack.operate('runtime.list')).json).toMatchObject([
    {
      runtime_name: 'gate/gate',
      ref: { provider: 'kubernetes', resource_id: `${ids.gate}.gate` },
      state: { observed: 'pending', ready: false },
    },
    { runtime_name: 'shop/envoy', state: { observed: 'running', ready: true } },
  ]);
  for (const id of [`${ids.shop}.application`, `${ids.unlabelled}.gate`, `${ids.elsewhere}.gate`])
    expectFault(await stream('logs', id), 'source_missing', 'not_found', 404);
  expectFault(
    await stream('exec', `${ids.gate}.gate`, { command: ['true'] }),
    'conflict',
    'container_stopped',
    409,
  );
  expect(asked).toEqual([]);
});

test('a selection of logs reaches the node, and its lines come back as they are written', async () => {
  const id = `${ids.shop}.envoy`;
  expect((await (await stream('logs', id, { since: '2030-01-31T09:00:00Z' })).ended).text).toBe(
    'a line\n',
  );
  expect(asked.at(-1).pathname).toBe('/containerLogs/ours/shop/envoy');
  expect(Object.fromEntries(asked.at(-1).searchParams)).toMatchObject({
    tailLines: '1000',
    sinceTime: '2030-01-31T09:00:00Z',
  });
  const live = await stream('logs', id, { follow: true, tail: 0 });
  await until(() => live.text === 'a line\n');
  expect(asked.at(-1).searchParams.get('tailLines')).toBe('0');
  live.close();
});

test('a command and a terminal reach the node, and each is cleaned up after', async () => {
  const id = `${ids.shop}.envoy`;
  const commands = () => asked.map(({ searchParams }) => searchParams.getAll('command'));
  const done = await (await stream('exec', id, { command: ['echo', 'a b'] })).ended;
  expect([done.text, done.isWhole]).toEqual(['out error', true]);
  expect(commands().map((words) => words.slice(-2))).toContainEqual(['echo', 'a b']);

  const shell = await (await openTerminal([stack], id)).attached();
  await shell.type('typed');
  await shell.next({ kind: 'resize', rows: 40, columns: 132 });
  await shell.shows('0:typed4:{"Width":132,"Height":40}');
  await shell.type('exit');
  expect(await shell.last()).toMatchObject({ kind: 'terminal.exit', exit_code: 7 });
  await until(() => commands().some((words) => words.at(-1) === `NORNGATE_STREAM=${shell.id}`));
});
