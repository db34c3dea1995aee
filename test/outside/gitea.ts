import { chmodSync, copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { randomPort } from '../../services/cli/stack/ports.ts';
import { send } from '../support/http.ts';
import { start, tempFolder } from '../support/processes.ts';
import { findGitea } from './tools.ts';

const AS_NOBODY = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];

/** A real Gitea with one user, acme, who is no administrator. */
export async function startGitea() {
  const port = await randomPort();
  const url = `http://127.0.0.1:${port}`;
  const settings = {
    server: `HTTP_ADDR=127.0.0.1 HTTP_PORT=${port} ROOT_URL=${url}/ DISABLE_SSH=true OFFLINE_MODE=true`,
    database: 'DB_TYPE=sqlite3',
    security: 'INSTALL_LOCK=true',
    'cron.update_checker': 'ENABLED=false',
    log: 'LEVEL=Warn',
  };
  const ini = Object.entries(settings)
    .map(([section, values]) => `[${section}]\n${values.replaceAll(' ', '\n')}\n`)
    .join('');
  // Gitea refuses to run as root, and no other user can enter root's cache.
  const cwd = tempFolder({ 'app.ini': ini });
  const program = join(cwd, 'gitea');
  copyFileSync(await findGitea(), program);
  chmodSync(cwd, 0o777);
  chmodSync(join(cwd, 'app.ini'), 0o666);
  const gitea = (line) => {
    const [command, ...args] = [...(process.getuid() === 0 ? AS_NOBODY : []), program];
    return start(command, [...args, '-c', join(cwd, 'app.ini'), ...line.split(' ')], {
      cwd,
      env: { HOME: cwd, GITEA_WORK_DIR: cwd, PATH: '/usr/local/bin:/usr/bin:/bin' },
    });
  };
  let last;
  for (const line of [
    'migrate',
    'admin user create --username acme --email acme@example.com --random-password --must-change-password=false',
    'admin user generate-access-token --username acme --scopes all --raw',
  ]) {
    last = await gitea(line).ended;
    expect(last).toMatchObject({ status: 0 });
  }
  await gitea('web').until(() => send(url, '/api/healthz').catch(() => undefined));
  return { url, token: last.stdout.trim().split('\n').at(-1) };
}
