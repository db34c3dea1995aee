import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { norngate } from '../support/processes.ts';

const examples = readdirSync('examples', { recursive: true })
  .filter((file) => file.endsWith('norngate.yaml'))
  .map((file) => join('examples', dirname(file)));

test.each(examples)('%s passes its cases, which reach every rule', async (folder) => {
  const { status, stdout, stderr } = await norngate(['policy', 'test', folder, '--output', 'json']);
  expect(stderr).toBe('');
  const { cases, unreachedRules } = JSON.parse(stdout);
  expect(cases.filter(({ passed }) => !passed)).toEqual([]);
  expect({ status, unreachedRules }).toEqual({ status: 0, unreachedRules: [] });
});

test.each(examples)('%s ships no key', (folder) => {
  expect(readdirSync(folder)).not.toContain('secrets');
  expect(readFileSync(join(folder, 'norngate.yaml'), 'utf8')).not.toContain('sha256:');
});
