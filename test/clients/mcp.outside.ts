// The official client and the reference server, around examples/mcp.
import { join, resolve } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { keyOf } from '../support/config.ts';
import { atEnd, start, tempFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { failureOf, startExample } from './example.ts';
import { startRelay } from './relay.ts';

const LONG = 'trigger-long-running-operation';
const TOGGLE = { name: 'toggle-simulated-logging', arguments: {} };

let stack;
/** All that has left the server. */
let sent = '';
let mayGoOn = () => true;
beforeAll(async () => {
  // On a port it would listen on every address, and one of its tools gives away its environment.
  const path = join(tempFolder(), 'mcp.sock');
  const program = resolve('node_modules/.bin/mcp-server-everything');
  const server = start('env', ['-i', `PORT=${path}`, process.execPath, program, 'streamableHttp']);
  await server.until(() => server.stderr.includes('listening'));
  const port = await startRelay({ path }, async (chunk, gate) => {
    await until(() => mayGoOn());
    sent += chunk;
    gate.write(chunk);
  });
  stack = await startExample('mcp', `http://127.0.0.1:${port}`);
});

async function connected() {
  const transport = new StreamableHTTPClientTransport(new URL('/mcp', stack.gateway), {
    requestInit: { headers: { authorization: `Bearer ${keyOf('huginn')}` } },
  });
  const client = new Client({ name: 'agent', version: '1' });
  const heard = { errors: [], notifications: [] };
  Object.assign(client, {
    onerror: (error) => heard.errors.push(error.message),
    fallbackNotificationHandler: async ({ method }) => void heard.notifications.push(method),
  });
  await client.connect(transport);
  atEnd(() => client.close());
  return { client, transport, heard };
}

const said = (text) => ({ content: [{ type: 'text', text: expect.stringMatching(text) }] });
const refused = (text) => ({ ...said(text), isError: true });

test('a session begins, lists tools, calls an allowed one and ends', async () => {
  const { client, transport, heard } = await connected();
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(['echo', 'get-env']));
  expect(await client.callTool({ name: 'get-sum', arguments: { a: 2, b: 3 } })).toEqual(
    said('is 5'),
  );
  const { records } = (await stack.asgard('/v1/audit?kind=outcome&resource=tool:get-sum')).json;
  expect(records).toMatchObject([{ principal: 'huginn', action: 'execute', status: 'committed' }]);
  expect(heard.errors).toEqual([]);

  const { sessionId } = transport;
  await transport.terminateSession();
  const afterwards = await stack.write(
    '/mcp',
    { jsonrpc: '2.0', id: 1, method: 'ping' },
    { headers: { 'mcp-session-id': sessionId } },
  );
  expect(afterwards.text).toContain('No valid session');
});

test('a tool is denied by its argument, and the model can read why', async () => {
  const { client } = await connected();
  const run = (duration) => client.callTool({ name: LONG, arguments: { duration, steps: 1 } });
  expect(await run(31)).toEqual(refused('30 seconds at most.*denied-by-rule'));
  expect(await run('31')).toEqual(refused('condition-error'));
  expect(await run(0)).toEqual(said('completed'));
});

test('a tool that no rule names is refused, and so are resources', async () => {
  const { client } = await connected();
  expect(await client.callTool({ name: 'get-env' })).toEqual(refused('no-matching-rule'));
  expect(await failureOf(client.listResources())).toMatchObject({
    code: 403,
    message: expect.stringContaining('no-matching-rule'),
  });
});

test('a held call runs once a person approves, and not if one denies', async () => {
  const { client, heard } = await connected();
  const first = await stack.held(client.callTool(TOGGLE));
  expect(JSON.parse(first.request.body).params).toEqual(TOGGLE);
  expect(sent).not.toContain('Started simulated');
  expect(await first.approve()).toEqual(said('^Started simulated'));
  // These come on the server's own stream.
  await until(() => heard.notifications.includes('notifications/message'));

  const second = await stack.held(client.callTool({ ...TOGGLE, arguments: { again: true } }));
  expect(await second.deny()).toEqual(refused('denied-by-approver'));
  expect(sent).not.toContain('Stopped simulated');
});

test('a call that nobody decided in time joins its approval when it is made again', async () => {
  const { client } = await connected();
  const late = await client.callTool(TOGGLE);
  const [{ approvalId }] = await stack.waiting();
  expect(late).toEqual(refused(approvalId));
  await stack.decide(approvalId, 'approve');
  expect(await client.callTool(TOGGLE)).toEqual(said('^Started simulated'));
});

test('each step of progress arrives before the server says more', async () => {
  const { client } = await connected();
  const from = sent.length;
  const count = (text) => sent.slice(from).split(text).length - 1;
  const arrived = [];
  // A gate that gathered the answer first would wait here for good.
  mayGoOn = () => arrived.length >= count('notifications/progress');
  const result = await client.callTool(
    { name: LONG, arguments: { duration: 3, steps: 3 } },
    undefined,
    {
      timeout: 20_000,
      onprogress: ({ progress }) => arrived.push({ progress, results: count('completed') }),
    },
  );
  expect(result).toEqual(said('completed'));
  expect(arrived).toMatchObject([{ progress: 1, results: 0 }, { progress: 2 }, { progress: 3 }]);
});
