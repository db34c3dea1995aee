// Real servers, each with an administrator's token.
import { spawn } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { randomPort } from '../../services/cli/stack/ports.ts';
import { run } from '../../services/cli/stack/tools.ts';
import { send } from '../support/http.ts';
import { atEnd, start, tempFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { findKubernetes } from './tools.ts';

const NOBODY = 65_534;

/** Gitea refuses to run as root, and nobody else can enter root's cache, so it lies beside its data. */
export async function startGitea() {
  const port = await randomPort();
  const home = tempFolder({
    'app.ini': `[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
`,
  });
  for (const path of [home, join(home, 'app.ini')]) chmodSync(path, 0o777);
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  await run('micromamba', ['create', '--yes', '--prefix', `${home}/env`, ...channel, 'gitea=1.25']);

  const program = `${home}/env/bin/gitea`;
  const flags = ['--config', `${home}/app.ini`, '--work-path', home];
  const options = {
    cwd: home,
    env: { HOME: home, PATH: `${home}/env/bin:${process.env.PATH}` },
    ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }),
  };
  const gitea = (words) => run(program, [...flags, ...words.split(' ')], options);
  await gitea('migrate');
  await gitea(
    'admin user create --username odin --email odin@example.org --random-password --must-change-password=false',
  );
  const token = await gitea('admin user generate-access-token --username odin --scopes all --raw');
  const server = spawn(program, [...flags, 'web'], { ...options, stdio: 'ignore' });
  atEnd(() => server.kill('SIGKILL') && once(server, 'exit'));
  const url = `http://127.0.0.1:${port}`;
  await until(() => send(url, '/api/healthz').catch(() => false));
  return { url, token: token.trim().split('\n').at(-1) };
}

export async function startKubernetes() {
  const programs = await findKubernetes();
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const token = 'of-admin';
  const cwd = tempFolder({
    key: privateKey.export({ format: 'pem', type: 'pkcs8' }),
    tokens: `${token},admin,1,"system:masters"\n`,
  });
  const [port, etcd, peers] = [await randomPort(), await randomPort(), await randomPort()];
  const launch = (name, flags) => start(join(programs, name), flags.split(/\s+/), { cwd });
  const store = `http://127.0.0.1:${etcd}`;
  launch(
    'etcd',
    `--listen-client-urls=${store} --advertise-client-urls=${store}
     --listen-peer-urls=http://127.0.0.1:${peers}`,
  );
  const running = launch(
    'kube-apiserver',
    `--etcd-servers=${store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
     --secure-port=${port} --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens
     --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/24
     --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=key
     --service-account-signing-key-file=key`,
  );
  const [url, caFile] = [`https://127.0.0.1:${port}`, join(cwd, 'apiserver.crt')];
  const get = (path) =>
    send(url, path, { ca: readFileSync(caFile), headers: { authorization: `Bearer ${token}` } });
  await running.until(
    async () => existsSync(caFile) && (await get('/readyz').catch(() => ({}))).status === 200,
  );
  return { url, token, caFile, get };
}
