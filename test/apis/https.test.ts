import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { certify } from '../../services/cli/stack/certificates.ts';
import { StateFolder } from '../../services/cli/stack/state-folder.ts';
import { allow, document, UPSTREAM_TOKEN } from '../support/config.ts';
import { oddCertificate } from '../support/certificates.ts';
import { startStack } from '../support/stack.ts';
import { tempFolder } from '../support/processes.ts';
import { startUpstream } from '../support/upstream.ts';
import { until } from '../support/wait.ts';

async function authority() {
  const state = join(tempFolder(), 'ca');
  const { ca } = await StateFolder.use(state, (folder) => certify(folder, 'unused', ['localhost']));
  return {
    ca: readFileSync(ca, 'utf8'),
    issue: (names, more) => oddCertificate({ state }, { names, ...more }),
  };
}

const resources = [
  { type: 'record', path: '/records/{id}' },
  { type: 'meshed', path: '/meshed/{id}', delivery: 'envoy' },
  { type: 'rehearsed', path: '/rehearsed/{id}', sandbox: { mode: 'shadow' } },
];
const upstreams = {};
let stack, theirs;
beforeAll(async () => {
  const ours = await authority();
  theirs = await authority();
  const loopback = [['ip', '127.0.0.1']];
  const named = [['dns', 'api.internal']];
  const agent = await ours.issue([['dns', 'gate.internal']]);
  const realms = {
    private: [await ours.issue(loopback), { ca: 'ca' }],
    named: [await ours.issue(named), { ca: 'ca', serverName: 'api.internal' }],
    mutual: [
      { ...(await ours.issue(loopback)), ca: ours.ca, requestCert: true },
      { ca: 'ca', cert: 'cert', key: 'key' },
    ],
    'other-ca': [await theirs.issue(loopback), { ca: 'ca' }],
    'other-name': [await ours.issue(named), { ca: 'ca' }],
    'other-server-name': [await ours.issue(loopback), { ca: 'ca', serverName: 'api.internal' }],
    expired: [await ours.issue(loopback, { notAfter: new Date(Date.now() - 1000) }), { ca: 'ca' }],
    'not-public': [await ours.issue(loopback)],
    rotated: [await theirs.issue(loopback), { ca: 'next' }],
  };
  const more = [];
  for (const [name, [options, tls]] of Object.entries(realms)) {
    upstreams[name] = await startUpstream((handler) => createServer(options, handler));
    const upstream = upstreams[name].url.replace('http', 'https');
    more.push(
      document('Realm', name, {
        hosts: [name],
        upstream,
        tls,
        credential: { secret: 'token' },
        resources,
      }),
    );
  }
  stack = await startStack({
    env: { NODE_TLS_REJECT_UNAUTHORIZED: '0' },
    secrets: { ca: ours.ca.replaceAll('\n', '\r\n'), next: ours.ca, ...agent },
    rules: [allow('meshed'), allow('rehearsed')],
    more,
  });
});

/** Through Envoy, through the gate, through Envoy again, and after a rehearsal. */
async function statusesAt(host) {
  const options = { headers: { host } };
  const answers = await Promise.all([
    stack.read('/records/1', options),
    ...resources.map(({ path }) =>
      stack.write(path.replace('{id}', '1'), {}, { ...options, method: 'PATCH' }),
    ),
  ]);
  return answers.map(({ status }) => status);
}

describe('an HTTPS upstream', () => {
  test.each(['private', 'named', 'mutual'])('works, and gets its own Host: %s', async (name) => {
    expect(await statusesAt(name)).toEqual([200, 200, 200, 200]);
    const { seen, url } = upstreams[name];
    expect(seen.map(({ headers }) => [headers.host, headers.authorization])).toEqual(
      Array.from({ length: 5 }, () => [new URL(url).host, UPSTREAM_TOKEN]),
    );
  });

  test.each(['other-ca', 'other-name', 'other-server-name', 'expired', 'not-public'])(
    'with the wrong certificate gets nothing, and no key is used up: %s',
    async (name) => {
      expect(await statusesAt(name)).toEqual([502, 502, 502, 500]);
      expect(upstreams[name].seen).toEqual([]);
      expect((await stack.asgard('/v1/outcomes?status=unknown')).json.outcomes).toEqual([]);
    },
  );

  test('is trusted once its authority is renamed into place', async () => {
    expect(await statusesAt('rotated')).not.toContain(200);
    const file = join(dirname(stack.config), 'secrets/next');
    writeFileSync(`${file}.new`, theirs.ca);
    renameSync(`${file}.new`, file);
    await until(async () => (await statusesAt('rotated')).every((status) => status === 200));
  });
});
