import { readFileSync, writeFileSync } from 'node:fs';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { oddCertificate } from '../support/certificates.ts';
import { document, toYaml, UPSTREAM_TOKEN } from '../support/config.ts';
import { norngate, tempFolder } from '../support/processes.ts';
import { listen } from '../support/upstream.ts';
import { until } from '../support/wait.ts';
import {
  agent,
  approver,
  config,
  doctor,
  expectFound,
  folder,
  issuerAt,
  local,
  NOBODY,
  realm,
  remote,
  server,
  stack,
  upstream,
} from './deployment.ts';

test('a fresh starter has no fault, and doctor asks its upstream nothing', async () => {
  const { status, lines } = await local('--config', config);
  expect(lines).toEqual([
    expect.stringMatching(/^warning secrets: .*api-token still holds the placeholder/),
    expect.stringMatching(/^warning isolation/),
    expect.stringMatching(/^unchecked isolation/),
  ]);
  expect([status, upstream.seen]).toEqual([0, []]);
});

test('what init wrote passes a read, and a write once it is approved', async () => {
  writeFileSync(join(folder, 'secrets/api-token'), UPSTREAM_TOKEN);
  await until(async () => {
    await stack.read('/v1/pets/7', { as: agent });
    return upstream.seen.at(-1).headers['x-api-key'] === UPSTREAM_TOKEN;
  });
  const write = () => stack.ask('/v1/pets', { name: 'Rex' }, { as: agent });
  const { json } = await write();
  expect([json.status, upstream.writes()]).toEqual([408, []]);
  await stack.decide(json.approvalId, 'approve', approver);
  expect([(await write()).status, upstream.writes().length]).toEqual([200, 1]);
});

test('faults in a configuration, and in what it points at', async () => {
  const soon = new Date(Date.now() + 14_000);
  const names = [['ip', '127.0.0.1']];
  const secure = async (options) => {
    const tls = createTlsServer(await oddCertificate(stack, { names, ...options }));
    return `https://127.0.0.1:${await listen(tls)}`;
  };
  const [sound, foreign] = [await secure({}), await secure({ foreign: true })];
  const impostor = await server((_request, response) => {
    response.setHeader('date', new Date(Date.now() + 120_000).toUTCString());
    response.end(JSON.stringify({ issuer: 'https://other.invalid', jwks_uri: NOBODY }));
  });
  const approval = { approvers: ['nobody'] };
  const tls = { ca: 'ca' };
  const files = tempFolder({
    'secrets/ca': readFileSync(stack.info().ca),
    'old.pem': (await oddCertificate(stack, { notAfter: new Date(Date.now() - 1000) })).cert,
    'norngate.yaml': toYaml([
      document('Tenant', 'default'),
      realm('down', NOBODY, { credential: { secret: 'missing' } }),
      realm('sound', sound, { tls }),
      realm('foreign', foreign, { tls }),
      realm('expiring', await secure({ notAfter: soon }), { tls }),
      issuerAt(impostor),
      document('Policy', 'p', { rules: [{ name: 'held', effect: 'allow', approval }] }),
    ]),
  });
  const found = await remote(
    [
      '--config',
      files,
      '--envoy',
      join(stack.state, 'envoy'),
      '--gateway',
      impostor,
      '--probes',
      NOBODY,
    ],
    { NORNGATE_TLS_CERT: join(files, 'old.pem') },
  );
  expectFound(
    found,
    1,
    /^fault configuration: .* is in force/m,
    /^warning safeguards: Any address[^]*No rate limit[^]*without end[^]*rule "held"/m,
    /^fault secrets: .*"missing"/m,
    /^fault certificate: .* expired/m,
    /^fault replica: .*ECONNREFUSED/m,
    /^fault gateway: A stranger .* gets 200/m,
    /^fault envoy: .* other routes and upstreams/m,
    /^fault upstream: http:.*ECONNREFUSED/m,
    `fault upstream: ${foreign}: `,
    /^warning upstream: .* expires/m,
    /^fault issuer: .* no keys/m,
    /^fault clocks: The clock of the issuer sso is 1[12]\d s ahead/m,
  );
  expect(found.lines.join()).not.toContain(`${sound}:`);
});

test("from an agent's place, whatever is within reach is a fault", async () => {
  expectFound(
    await local('--as-agent', '--config', config),
    1,
    `fault agent-upstream: The agent can connect to ${upstream.url}`,
    /^fault agent-database/m,
    /^fault agent-files: .* read .*keyring[^]*api-token/m,
  );
  const files = tempFolder({ 'norngate.yaml': toYaml([realm('far', NOBODY)]) });
  const { lines } = await doctor(['--as-agent', '--config', files, '--gateway', stack.gateway], {
    NORNGATE_DATABASE_URL: 'postgres://127.0.0.1:1',
  });
  expect(lines).toEqual([`warning agent-files: The agent can change ${files}.`]);
});

test('a stopped stack is a fault, and a folder without one a wrong call', async () => {
  const call = (files) => norngate(['doctor', '--state-dir', tempFolder(files)]);
  expect(await Promise.all([call({ '.norngate': '' }), call({})])).toMatchObject([
    { status: 1, stdout: expect.stringMatching(/^fault +stack +.*stopped.\n +-> Start it/) },
    { status: 2, stderr: expect.stringContaining('No stack is running') },
  ]);
});
