// One stack, made by init, in which fault after fault is planted. The later tests leave theirs in.
import { appendFileSync, chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join, resolve } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { loadConfig } from '../../services/core/config/load.ts';
import { sandboxId } from '../../services/core/rehearsal/dry-run.ts';
import { newKeyringText } from '../../services/core/store/keyring.ts';
import { oddCertificate } from '../support/certificates.ts';
import { startCluster } from '../support/cluster.ts';
import { document, toYaml, UPSTREAM_TOKEN } from '../support/config.ts';
import { startIssuer } from '../support/issuer.ts';
import { norngate, tempFolder } from '../support/processes.ts';
import { up } from '../support/stack.ts';
import { listen, startUpstream } from '../support/upstream.ts';
import { until } from '../support/wait.ts';

const NOBODY = 'http://127.0.0.1:1';
let stack, upstream, folder, config, agent, approver, standby;

const realm = (name, upstream, more) =>
  document('Realm', name, { hosts: [name], upstream, resources: [], ...more });
const issuerAt = (url) => document('Issuer', 'sso', { url, audience: 'a', tenants: ['default'] });

beforeAll(async () => {
  [upstream, folder] = [await startUpstream(), tempFolder()];
  config = join(folder, 'norngate.yaml');
  const args = ['--openapi', resolve('test/start/shop.yaml'), '--upstream', upstream.url];
  const { stdout } = await norngate(['init', '--dir', folder, ...args]);
  [agent, approver] = stdout.match(/ng_[\w-]+/g).map((token) => ({ token }));
  const sandbox = { mode: 'dry-run', query: { dry: 'yes' } };
  const rehearsed = realm('lab', upstream.url, { resources: [{ type: 'x', path: '/x', sandbox }] });
  appendFileSync(config, `---\n${toYaml([rehearsed, issuerAt((await startIssuer()).url)])}`);
  stack = await up(['--config', config]);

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
});

async function commitOn(names) {
  const setting = 'synchronous_standby_names';
  await stack.sql(`alter system set ${setting} = '${names}'`);
  await stack.sql('select pg_reload_conf()');
  await until(async () => (await stack.sql(`show ${setting}`))[0][setting] === names);
}

/** Gives what is not ok as lines of "status check: detail". */
async function doctor(args, env) {
  const { status, stdout, stderr } = await norngate(['doctor', '--output', 'json', ...args], {
    env: { XDG_STATE_HOME: tempFolder(), ...env },
  });
  expect(stderr).toBe('');
  const { adminToken, databaseUrl } = stack.info();
  for (const secret of [adminToken, new URL(databaseUrl).password, UPSTREAM_TOKEN])
    expect(stdout).not.toContain(secret);
  const { ok, findings } = JSON.parse(stdout);
  expect(ok).toBe(status === 0);
  const others = findings.filter((finding) => finding.status !== 'ok');
  for (const { mend } of others) expect(mend).toMatch(/\w/);
  const lines = others.map((each) => `${each.status} ${each.check}: ${each.detail}`);
  return { status, findings, lines };
}

const local = (...args) => doctor(['--state-dir', stack.state, ...args]);
function remote(args, env, token = stack.info().adminToken) {
  const { asgard, ca } = stack.info();
  return doctor(['--url', asgard, '--ca', ca, '--token', token, ...args], env);
}

function expectFound({ status, lines }, expectedStatus, ...patterns) {
  for (const pattern of patterns) expect(lines.join('\n')).toMatch(pattern);
  expect(status).toBe(expectedStatus);
}

const server = async (handler) => `http://127.0.0.1:${await listen(createServer(handler))}`;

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
  upstream.on('/v1/pets', (response) => response.destroy());
  const write = () => stack.ask('/v1/pets', { name: 'Rex' }, { as: agent });
  const { json } = await write();
  expect([json.status, upstream.writes()]).toEqual([408, []]);
  await stack.decide(json.approvalId, 'approve', approver);
  expect([(await write()).json.reason, upstream.writes().length]).toEqual(['outcome-unknown', 1]);
});

test('with little to go by, it says what it could not check', async () => {
  const { status, findings } = await remote(['--gateway', stack.gateway], {}, approver.token);
  const passed = findings.filter((finding) => finding.status !== 'unchecked');
  expect([status, passed.map(({ check }) => check)]).toEqual([0, ['asgard', 'gateway', 'clocks']]);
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

test('an edited ledger, a restore, an open secret and a standby that lags', async () => {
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

test('a stopped stack is a fault, and a folder without one a wrong call', async () => {
  const call = (files) => norngate(['doctor', '--state-dir', tempFolder(files)]);
  expect(await Promise.all([call({ '.norngate': '' }), call({})])).toMatchObject([
    { status: 1, stdout: expect.stringMatching(/^fault +stack +.*stopped.\n +-> Start it/) },
    { status: 2, stderr: expect.stringContaining('No stack is running') },
  ]);
});
