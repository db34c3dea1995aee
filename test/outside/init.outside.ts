// Starters from the documents that real servers give, with those servers behind them.
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { expectProblem, send } from '../support/http.ts';
import { norngate, tempFolder } from '../support/processes.ts';
import { up } from '../support/stack.ts';
import { startApiServer } from './api-server.ts';
import { startGitea } from './gitea.ts';
import { INSTALL_MS } from './tools.ts';

const MAX_STARTER_BYTES = 1024 * 1024;

/** Follows the steps that init prints, up to a doctor that finds no fault. */
async function gate({ url, token }, document, ...args) {
  const cwd = tempFolder({ 'api.json': document });
  const config = join(cwd, 'norngate.yaml');
  const succeed = async (...words) => {
    const ended = await norngate(words, { cwd });
    expect(ended).toMatchObject({ status: 0, stderr: '' });
    return ended.stdout;
  };
  const printed = await succeed('init', '--openapi', 'api.json', '--upstream', url, ...args);
  const [agent, approver] = printed.match(/ng_[\w-]+/g).map((key) => ({ token: key }));
  expect(statSync(config).size).toBeLessThan(MAX_STARTER_BYTES);
  writeFileSync(join(cwd, 'secrets/api-token'), token);
  await succeed('policy', 'test', config);
  const stack = await up(['--config', config]);
  await succeed('doctor', '--state-dir', stack.state, '--config', config);

  const ask = (method, path, body, headers) =>
    stack.write(path, body, { as: agent, method, headers: { prefer: 'wait=0', ...headers } });
  return {
    ask,
    read: (path) => stack.read(path, { as: agent }),
    approved: async (...request) => {
      const held = await ask(...request);
      expect([held.status, held.text]).toEqual([408, expect.stringContaining('approvalId')]);
      await stack.decide(held.json.approvalId, 'approve', approver);
      return ask(...request);
    },
  };
}

test(
  'Gitea, from its Swagger 2 document',
  async () => {
    const gitea = await startGitea();
    const document = (await send(gitea.url, '/swagger.v1.json')).bytes;
    const { read, ask, approved } = await gate(gitea, document);
    const repo = '/api/v1/repos/acme/runes';
    expect((await read('/api/v1/user')).json.login).toBe('acme');
    const made = await approved('POST', '/api/v1/user/repos', { name: 'runes', auto_init: true });
    expect(made.status).toBe(201);

    const issue = await approved('POST', `${repo}/issues`, { title: 'Hello', assignees: null });
    expect(issue.json.number).toBe(1);
    expectProblem(await ask('POST', `${repo}/issues`, { title: 7 }), 500, 'schema-violation');
    expectProblem(await ask('PUT', `${repo}/issues`, { title: '' }), 403, 'no-matching-rule');
    expectProblem(await read(`${repo}/issues/01`), 403, 'unknown-resource');

    const file = await approved('POST', `${repo}/contents/a/b.txt`, { content: btoa('futhark') });
    expect((await read(`${repo}/raw/a/b.txt`)).text).toBe('futhark');
    const diff = await read(`${repo}/git/commits/${file.json.commit.sha}.diff`);
    expect(diff.text).toContain('+futhark');
    expect((await ask('DELETE', repo)).status).toBe(408);
    expect((await read(repo)).status).toBe(200);
  },
  INSTALL_MS,
);

test(
  'Kubernetes, from its Swagger 2 document and from the OpenAPI 3 one of a group',
  async () => {
    const { server: url, token, ca, call } = await startApiServer();
    for (const [name, source] of [
      ['two', '/openapi/v2'],
      ['three', '/openapi/v3/apis/apps/v1'],
    ]) {
      const document = (await call(source)).bytes;
      const args = ['--upstream-ca', ca];
      const { read, ask, approved } = await gate({ url, token }, document, ...args);
      const all = '/apis/apps/v1/namespaces/default/deployments';
      const labels = { app: name };
      const container = { name, image: 'none', resources: { limits: { cpu: 1 } } };
      const spec = {
        selector: { matchLabels: labels },
        strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: '25%' } },
        template: { metadata: { labels }, spec: { containers: [container] } },
      };
      const made = await approved('POST', `${all}?fieldManager=test`, { metadata: { name }, spec });
      expect(made.status).toBe(201);
      const odd = await ask('POST', all, { spec: { ...spec, replicas: 'many' } });
      expectProblem(odd, 500, 'schema-violation');

      const patch = [{ op: 'replace', path: '/spec/replicas', value: 3 }];
      const type = { 'content-type': 'application/json-patch+json' };
      await approved('PATCH', `${all}/${name}/scale`, patch, type);
      expect((await read(`${all}/${name}`)).json.spec.replicas).toBe(3);
      expect((await approved('DELETE', all, { propagationPolicy: 'Background' })).status).toBe(200);
      expect((await read(`${all}/${name}`)).status).toBe(404);
    }
  },
  INSTALL_MS,
);
