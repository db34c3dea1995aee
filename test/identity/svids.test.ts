import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { beforeAll, expect, test } from '@jest/globals';
import { oddCertificate, svidOf } from '../support/certificates.ts';
import { principal } from '../support/config.ts';
import { expectProblem, send } from '../support/http.ts';
import { norngate, tempFolder } from '../support/processes.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/wait.ts';

const ID = 'spiffe://example.org/ns/agents/sa/muninn';
const OTHER = 'spiffe://example.org/ns/agents/sa/other';

let stack, upstream, svid;
beforeAll(async () => {
  stack = await startStack({
    more: [principal('muninn', ['agent'], { spiffeId: ID, apiKeys: [] })],
  });
  ({ upstream } = stack);
  svid = await svidOf(stack, ID);
});

const atBoth = (options) =>
  Promise.all([
    stack.mesh('/records/1', options),
    stack.asgard('/v1/keys', { as: null, ...options }),
  ]);
const seenAs = () => upstream.seen.at(-1).headers['x-norngate-principal'];

test('an SVID writes through the gates, and reads its receipt from Asgard', async () => {
  const write = await stack.mesh('/records/1', {
    ...svid,
    method: 'DELETE',
    headers: { 'idempotency-key': 'k' },
  });
  expect([write.status, seenAs()]).toEqual([200, 'muninn']);
  const receipt = await stack.asgard(`/v1/receipts/${write.outcomeId}`, { as: null, ...svid });
  expect(receipt.json.principal).toBe('muninn');
  expect(statSync(svid.files.key).mode & 0o777).toBe(0o600);
});

test('a bearer is the caller, and a bad one does not fall back on the certificate', async () => {
  expect([(await stack.mesh('/records/1', { ...svid, as: 'huginn' })).status, seenAs()]).toEqual([
    200,
    'huginn',
  ]);
  for (const answer of await atBoth({ ...svid, as: 'nobody' }))
    expectProblem(answer, 401, 'credential-invalid');
});

test('a header cannot stand in for a certificate', async () => {
  const headers = {
    'x-forwarded-client-cert': `URI=${ID};Cert="${encodeURIComponent(svid.cert)}"`,
  };
  for (const answer of await atBoth({ headers })) expectProblem(answer, 401, 'credential-missing');
});

test.each([
  ['a DNS name spelled like the id', { names: [['dns', ID]] }],
  ['a DNS name that holds a second name', { names: [['dns', `a.example, URI:${ID}`]] }],
  ['a subject spelled like the id', { subject: `CN=${ID}`, names: [['dns', 'a.example']] }],
  [
    'two URI names',
    {
      names: [
        ['url', ID],
        ['url', OTHER],
      ],
    },
  ],
  [
    'two URI names, the id last',
    {
      names: [
        ['url', 'https://a.example'],
        ['url', ID],
      ],
    },
  ],
  ['another trust domain', { names: [['url', ID.replace('example.org', 'example.com')]] }],
  ['a longer path', { names: [['url', `${ID}/child`]] }],
  ['the rights of a CA', { names: [['url', ID]], isCa: true }],
])('a certificate with %s is nobody', async (_name, shape) => {
  const seenBefore = upstream.seen.length;
  for (const answer of await atBoth(await oddCertificate(stack, shape)))
    expectProblem(answer, 401, 'credential-invalid');
  expect(upstream.seen).toHaveLength(seenBefore);
});

test.each([
  ['another authority', { foreign: true }],
  ['the past', { notAfter: new Date(Date.now() - 1000) }],
])('a certificate from %s is not believed', async (_name, shape) => {
  const odd = await oddCertificate(stack, { names: [['url', ID]], ...shape });
  await expect(stack.mesh('/records/1', odd)).rejects.toThrow(/alert|ECONNRESET|hang up/);
  const asgard = await stack
    .asgard('/v1/keys', { as: null, ...odd })
    .catch(() => ({ status: 'closed' }));
  expect([401, 'closed']).toContain(asgard.status);
});

test.each(['mesh', 'asgard'])(
  '%s allows no second handshake, which could show another certificate',
  async (server) => {
    const { port } = new URL(stack.info()[server]);
    const socket = connect({
      host: '127.0.0.1',
      port,
      ca: readFileSync(stack.info().ca),
      ...svid,
      maxVersion: 'TLSv1.2',
    });
    await once(socket, 'secureConnect');
    const outcome = await new Promise((resolve) => {
      socket
        .on('error', () => resolve('refused'))
        .on('close', () => resolve('refused'))
        .resume();
      socket.renegotiate({}, (error) => resolve(error ? 'refused' : 'done'));
    });
    socket.destroy();
    expect(outcome).toBe('refused');
  },
);

test('an open connection does not outlive its SVID', async () => {
  const notAfter = new Date(Math.ceil(Date.now() / 1000) * 1000 + 3000);
  const odd = await oddCertificate(stack, {
    names: [
      ['dns', 'a.example'],
      ['url', ID],
    ],
    notAfter,
  });
  const options = { ...odd, agent: new Agent({ keepAlive: true }) };
  expect((await atBoth(options)).map(({ status }) => status)).toEqual([200, 200]);
  await until(() => Date.now() >= notAfter);
  for (const answer of await atBoth(options)) expectProblem(answer, 401, 'credential-expired');
  options.agent.destroy();
});

test('Asgard takes up a new certificate once it has its key too', async () => {
  const next = await oddCertificate(stack, { names: [['ip', '127.0.0.1']] });
  const served = async () => {
    let serial;
    const checkServerIdentity = (_host, { serialNumber }) => void (serial = serialNumber);
    await send(stack.info().asgard, '/v1/healthz', {
      ca: readFileSync(stack.info().ca),
      checkServerIdentity,
    });
    return serial;
  };
  const first = await served();
  writeFileSync(join(stack.state, 'asgard.pem'), next.cert);
  await until(() =>
    readFileSync(join(stack.state, 'logs/asgard.log'), 'utf8').includes('stays in use'),
  );
  expect(await served()).toBe(first);
  writeFileSync(join(stack.state, 'asgard-key.pem'), next.key);
  await until(async () => (await served()) === new X509Certificate(next.cert).serialNumber);
});

test.each([
  ['example.org/a', () => stack.state, 'is no SPIFFE id'],
  ['spiffe://example.org/a/../b', () => stack.state, 'is no SPIFFE id'],
  [ID, tempFolder, 'has no development CA'],
])('norngate svid %s is refused where it makes no sense', async (id, stateDir, message) => {
  expect(
    await norngate(['svid', id, '--state-dir', stateDir(), '--out', tempFolder()]),
  ).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});
