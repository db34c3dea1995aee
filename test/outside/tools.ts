// The outside checkers. Each is installed on first use.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { cacheFolder } from '../../services/cli/stack/folders.ts';
import { onPath, run } from '../../services/cli/stack/tools.ts';

export const INSTALL_MS = 10 * 60_000;
const GO_MODULE = resolve('test/outside/verifier');
const GO_MINOR = 26;
const REQUIREMENTS = resolve('test/outside/requirements.txt');

/** The marker comes last, so an installation that broke off is begun again. */
export async function installed(name, install) {
  const folder = join(cacheFolder(), name);
  const marker = join(folder, '.complete');
  if (!existsSync(marker)) {
    rmSync(folder, { recursive: true, force: true });
    await install(folder);
    writeFileSync(marker, '');
  }
  return folder;
}

async function findGo() {
  const own = onPath('go');
  if (own && Number(/go1\.(\d+)/.exec(await run(own, ['version']))?.[1]) >= GO_MINOR) return own;
  const folder = await installed(`go-1.${GO_MINOR}`, (prefix) => {
    if (!onPath('micromamba')) throw new Error(`Put Go 1.${GO_MINOR} or micromamba on PATH.`);
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    return run('micromamba', [
      'create',
      '--yes',
      '--prefix',
      prefix,
      ...channel,
      `go-nocgo=1.${GO_MINOR}`,
    ]);
  });
  return join(folder, 'bin/go');
}

/** Runs Go in the verifier's module. */
export async function go(...args) {
  return run(await findGo(), args, { cwd: GO_MODULE, env: { ...process.env, CGO_ENABLED: '0' } });
}

export async function findSchemathesis() {
  const pins = createHash('sha256').update(readFileSync(REQUIREMENTS)).digest('hex').slice(0, 8);
  const folder = await installed(`schemathesis-${pins}`, async (venv) => {
    await run('python3', ['-m', 'venv', venv]);
    await run(join(venv, 'bin/pip'), ['install', '--quiet', '--requirement', REQUIREMENTS]);
  });
  return join(folder, 'bin/schemathesis');
}
