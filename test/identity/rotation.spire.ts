// Needs spire-server and spire-agent on PATH. `npm run test:spire` runs it.
import { execFile } from 'node:child_process';
import { randomUUID, X509Certificate } from 'node:crypto';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { randomPort } from '../../services/cli/stack/ports.ts';
import { principal } from '../support/config.ts';
import { send } from '../support/http.ts';
import { start, tempFolder } from '../support/processes.ts';
import { serve, startRemoteEnvoy, startRemoteGate } from '../support/remote.ts';
import { startStack } from '../support/stack.ts';
import { failuresOf, traffic, until } from '../support/wait.ts';

const SVID_SECONDS = 20;
const NAMES = ['gate', 'envoy', 'agent'];
const idOf = (name) => `spiffe://example.org/${name}`;
const run = async (command, ...args) => (await promisify(execFile)(command, args)).stdout;

/** Gives the agent's socket. */
async function startSpire() {
  const [folder, port] = [tempFolder(), await randomPort()];
  const at = (name) => join(folder, name);
  const plugin = (type, name, data = '') => `${type} "${name}" { plugin_data { ${data} } }\n`;
  const common = plugin('NodeAttestor', 'join_token') + plugin('KeyManager', 'memory');
  writeFileSync(
    at('server.conf'),
    `server {
       bind_address = "127.0.0.1"
       bind_port = "${port}"
       socket_path = "${at('server.sock')}"
       trust_domain = "example.org"
       data_dir = "${at('server')}"
     }
     plugins { ${common}${plugin('DataStore', 'sql', `database_type = "sqlite3"\nconnection_string = "${at('db')}"`)} }`,
  );
  writeFileSync(
    at('agent.conf'),
    `agent {
       server_address = "127.0.0.1"
       server_port = "${port}"
       socket_path = "${at('agent.sock')}"
       trust_domain = "example.org"
       trust_bundle_path = "${at('bundle.pem')}"
       data_dir = "${at('agent')}"
       experimental { sync_interval = "1s" }
     }
     plugins { ${common}${plugin('WorkloadAttestor', 'unix')} }`,
  );
  const admin = (...args) => run('spire-server', ...args, '-socketPath', at('server.sock'));
  await run('spire-server', '--version');
  const server = start('spire-server', ['run', '-config', at('server.conf')]);
  writeFileSync(
    at('bundle.pem'),
    await server.until(() => admin('bundle', 'show').catch(() => '')),
  );
  const token = (await admin('token', 'generate', '-spiffeID', idOf('node'))).split(' ')[1].trim();
  for (const name of NAMES) {
    const entry = [
      '-parentID',
      idOf('node'),
      '-spiffeID',
      idOf(name),
      '-selector',
      `unix:uid:${process.getuid()}`,
    ];
    await admin('entry', 'create', ...entry, '-x509SVIDTTL', String(SVID_SECONDS));
  }
  start('spire-agent', ['run', '-config', at('agent.conf'), '-joinToken', token]);
  return at('agent.sock');
}

/** Renames each workload's SVID into place when it changes, as a helper beside it would. */
function svidFiles(socket) {
  const fetched = tempFolder();
  const workloads = Object.fromEntries(
    NAMES.map((name) => {
      const folder = tempFolder();
      const [cert, key, ca] = ['svid.pem', 'svid-key.pem', 'bundle.pem'].map((file) =>
        join(folder, file),
      );
      return [name, { cert, key, ca, issued: [] }];
    }),
  );
  const fetch = async () => {
    await run('spire-agent', 'api', 'fetch', 'x509', '-socketPath', socket, '-write', fetched);
    NAMES.forEach((_name, n) => {
      const read = (file) => readFileSync(join(fetched, file));
      const pems = {
        key: read(`svid.${n}.key`),
        cert: read(`svid.${n}.pem`),
        ca: read(`bundle.${n}.pem`),
      };
      const workload = workloads[new X509Certificate(pems.cert).subjectAltName.split('/').at(-1)];
      if (workload.issued.at(-1)?.cert.equals(pems.cert)) return;
      for (const [part, pem] of Object.entries(pems)) {
        writeFileSync(`${workload[part]}.new`, pem);
        renameSync(`${workload[part]}.new`, workload[part]);
      }
      workload.issued.push({ cert: pems.cert, key: pems.key });
    });
    return true;
  };
  return { ...workloads, fetch };
}

test("an agent, Envoy and a gate work on SPIRE's SVIDs while these rotate", async () => {
  const svids = svidFiles(await startSpire());
  const stack = await startStack({
    more: [principal('muninn', ['agent'], { spiffeId: idOf('agent') })],
  });
  await until(() => svids.fetch().catch(() => false));
  const gate = await startRemoteGate(stack, svids.gate, idOf('envoy'));
  const envoy = await startRemoteEnvoy(stack, svids.envoy, gate.address, idOf('gate'));
  const asgard = `127.0.0.1:${await randomPort()}`;
  const inState = (name) => join(stack.state, name);
  await serve('asgard', {
    NORNGATE_DATABASE_URL: stack.info().databaseUrl,
    NORNGATE_KEYRING: inState('keyring'),
    NORNGATE_SIGNING_KEYRING: inState('signing-keyring'),
    NORNGATE_LISTEN: asgard,
    NORNGATE_CHECKPOINT_FILE: join(tempFolder(), 'checkpoint.json'),
    NORNGATE_TLS_CERT: inState('asgard.pem'),
    NORNGATE_TLS_KEY: inState('asgard-key.pem'),
    NORNGATE_TLS_CA: svids.agent.ca,
  });

  const latest = () => svids.agent.issued.at(-1);
  const calls = [
    () => envoy.mesh('/records/1', latest()),
    () =>
      envoy.mesh('/records/2', {
        ...latest(),
        method: 'DELETE',
        headers: { 'idempotency-key': randomUUID() },
      }),
    () => send(`https://${asgard}`, '/v1/keys', { ...latest(), ca: readFileSync(stack.info().ca) }),
  ];
  const load = traffic(calls.length, (at) => calls[at]());
  const expiryOf = ({ cert }) => Date.parse(new X509Certificate(cert).validTo);
  await until(
    async () => (await svids.fetch()) && NAMES.every((name) => svids[name].issued.length >= 5),
    100_000,
  );
  // Enough for Envoy to make new connections to the gate, when every first SVID has expired.
  expect(Math.max(...NAMES.map((name) => expiryOf(svids[name].issued[0])))).toBeLessThan(
    Date.now(),
  );
  const enough = load.answers.length + 3000;
  await until(async () => (await svids.fetch()) && load.answers.length > enough, 60_000);

  expect(failuresOf(await load.stop())).toEqual([]);
  expect(
    new Set(stack.upstream.seen.map(({ headers }) => headers['x-norngate-principal'])),
  ).toEqual(new Set(['muninn']));
  await expect(envoy.mesh('/records/1', svids.agent.issued[0])).rejects.toThrow(
    /expired|ECONNRESET/,
  );
  expect((await envoy.mesh('/records/1', svids.gate.issued.at(-1))).status).toBe(401);
});
