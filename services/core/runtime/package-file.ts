import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const root = dirname(createRequire(import.meta.url).resolve('norngate/package.json'));

/** The path of a file that ships in the package. */
export function packageFile(...parts: string[]): string {
  return join(root, ...parts);
}
