import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './tools.ts';

const CONDA_VERSION = 17;

/** Puts Postgres under `prefix`, and changes nothing else on the machine. */
type Installer = (prefix: string, major: number | undefined) => Promise<unknown>;

const fromCondaForge =
  (tool: string): Installer =>
  (prefix, major = CONDA_VERSION) =>
    run(tool, [
      'create',
      '--yes',
      '--prefix',
      prefix,
      '--override-channels',
      '--channel',
      'conda-forge',
      `postgresql=${major}`,
    ]);

/** Unpacks the package that `choose` names, and whichever of its libraries this machine lacks. */
export async function unpackFromDebian(
  prefix: string,
  choose: (aptOptions: string[]) => Promise<string>,
): Promise<void> {
  const apt = join(prefix, 'apt');
  const [lists, archives] = [join(apt, 'lists'), join(apt, 'archives')];
  for (const folder of [lists, archives]) mkdirSync(join(folder, 'partial'), { recursive: true });
  const aside = [`Dir::State::Lists=${lists}`, `Dir::Cache=${apt}`, 'Debug::NoLocking=1'].flatMap(
    (option) => ['-o', option],
  );
  await run('apt-get', [...aside, 'update']);
  // Also where the system has it, since that copy has just proved unusable.
  await run('apt-get', [
    ...aside,
    'install',
    '--reinstall',
    '--yes',
    '--download-only',
    '--no-install-recommends',
    await choose(aside),
  ]);
  for (const file of readdirSync(archives).filter((name) => name.endsWith('.deb'))) {
    await run('dpkg', ['--extract', join(archives, file), prefix]);
  }
  rmSync(apt, { recursive: true });
}

const fromDebian: Installer = (prefix, major) =>
  unpackFromDebian(prefix, async (options) => {
    const usual = /postgresql-(\d+)/.exec(
      await run('apt-cache', [...options, 'depends', 'postgresql']),
    );
    return `postgresql-${major ?? usual?.[1]}`;
  });

/** By the program that each needs, in the order in which they are tried. */
export const INSTALLERS: Readonly<Record<string, Installer>> = {
  micromamba: fromCondaForge('micromamba'),
  mamba: fromCondaForge('mamba'),
  conda: fromCondaForge('conda'),
  'apt-get': fromDebian,
};
