// A stack on what init writes, for one test file, and doctor's findings on it.
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { beforeAll, expect } from '@jest/globals';
import { document, toYaml, UPSTREAM_TOKEN } from '../support/config.ts';
import { startIssuer } from '../support/issuer.ts';
import { norngate, tempFolder } from '../support/processes.ts';
import { up } from '../support/stack.ts';
import { listen, startUpstream } from '../support/upstream.ts';

export const NOBODY = 'http://127.0.0.1:1';
export let stack, upstream, folder, config, agent, approver;

export const realm = (name, upstream, more) =>
  document('Realm', name, { hosts: [name], upstream, resources: [], ...more });
export const issuerAt = (url) =>
  document('Issuer', 'sso', { url, audience: 'a', tenants: ['default'] });

beforeAll(async () => {
  [upstream, folder] = [await startUpstream(), tempFolder()];
  config = join(folder, 'norngate.yaml');
  const args = ['--openapi', resolve('test/start/shop.yaml'), '--upstream', upstream.url];
  const { stdout } = await norngate(['init', '--dir', folder, ...args]);
  [agent, approver] = stdout.match(/ng_[\w-]+/g).map((token) => ({ token }));
  const sandbox = { mode: 'dry-run', query: { dry: 'yes' } };
  const rehearsed = realm('lab', upstream.url, { resources: [{ type: 'x', path: '/x', sandbox }] });
  appendFileSync(config, `---\n${toYaml([rehearsed, issuerAt((await startIssuer()).url)])}`);
  stack = await up(['--config', config]);
});

/** Gives what is not ok as lines of "status check: detail". */
export async function doctor(args, env) {
  const { status, stdout, stderr } = await norngate(['doctor', '--output', 'json', ...args], {
    env: { XDG_STATE_HOME: tempFolder(), ...env },
  });
  expect(stderr).toBe('');
  const { adminToken, databaseUrl } = stack.info();
  for (const secret of [adminToken, new URL(databaseUrl).password, UPSTREAM_TOKEN])
    expect(stdout).not.toContain(secret);
  const { ok, findings } = JSON.parse(stdout);
  expect(ok).toBe(status === 0);
  const others = findings.filter((finding) => finding.status !== 'ok');
  for (const { mend } of others) expect(mend).toMatch(/\w/);
  const lines = others.map((each) => `${each.status} ${each.check}: ${each.detail}`);
  return { status, findings, lines };
}

export const local = (...args) => doctor(['--state-dir', stack.state, ...args]);
export function remote(args, env, token = stack.info().adminToken) {
  const { asgard, ca } = stack.info();
  return doctor(['--url', asgard, '--ca', ca, '--token', token, ...args], env);
}

export function expectFound({ status, lines }, expectedStatus, ...patterns) {
  for (const pattern of patterns) expect(lines.join('\n')).toMatch(pattern);
  expect(status).toBe(expectedStatus);
}

export const server = async (handler) => `http://127.0.0.1:${await listen(createServer(handler))}`;
