import { join } from 'node:path';
import { onPath, run } from '../../services/cli/stack/tools.ts';
import { installed } from '../outside/tools.ts';

async function fromCondaForge(program, spec) {
  const folder = await installed(spec.replace('=', '-'), (prefix) => {
    if (!onPath('micromamba')) throw new Error(`Put micromamba on PATH, to install ${program}.`);
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    return run('micromamba', ['create', '--yes', '--prefix', prefix, ...channel, spec]);
  });
  return join(folder, 'bin', program);
}

export const findKubectl = () => fromCondaForge('kubectl', 'kubernetes-client=1.34');
export const findGitea = () => fromCondaForge('gitea', 'gitea=1.25');
