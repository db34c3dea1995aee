// Bundles the console's page, and writes the list of its inputs to the file that is named.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { BUNDLE_FOLDER } from '../services/asgard/console/bundle.ts';
import { sha256Hex } from '../services/core/runtime/digest.ts';

const PAGE = 'services/asgard/console/page';
const [inputList = ''] = process.argv.slice(2);

for (const path of [inputList, BUNDLE_FOLDER]) rmSync(path, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ['main.tsx', 'style.css', 'icon.svg'].map((name) => join(PAGE, name)),
  outdir: BUNDLE_FOLDER,
  entryNames: '[name]-[hash]',
  tsconfig: join(PAGE, 'tsconfig.json'),
  loader: { '.svg': 'copy' },
  // tweetnacl asks for it only where there is no Web Crypto.
  external: ['crypto'],
  target: 'es2023',
  format: 'esm',
  bundle: true,
  splitting: true,
  minify: true,
  metafile: true,
  logLevel: 'warning',
});
const inputs = Object.keys(metafile.inputs).filter((path) => !path.startsWith('(disabled)'));

// The libraries' licences ask to travel with their code.
const libraries = new Set(
  inputs.flatMap((path) => /^node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
);
const licences = [...libraries]
  .map((folder) => {
    const name = readdirSync(folder).find((each) => /^licen[sc]e/i.test(each));
    if (!name) throw new Error(`${folder} has no licence file`);
    return `${folder.replace('node_modules/', '')}\n\n${readFileSync(join(folder, name), 'utf8')}`;
  })
  .join('\n\n');
writeFileSync(join(BUNDLE_FOLDER, `licences-${sha256Hex(licences).slice(0, 8)}.txt`), licences);

const own = inputs.filter((path) => !path.startsWith('node_modules/'));
writeFileSync(inputList, [...own, 'package-lock.json', 'scripts/bundle-console.ts'].join('\n'));
