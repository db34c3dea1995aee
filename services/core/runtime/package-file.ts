import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);
const root = dirname(require.resolve('norngate/package.json'));

export const { version: VERSION, description: DESCRIPTION } =
  require('norngate/package.json') as Record<'version' | 'description', string>;

/** The path of a file that ships in the package. */
export function packageFile(...parts: string[]): string {
  return join(root, ...parts);
}
