import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { hashOf } from '../support/config.ts';
import { norngate, start, tempFolder } from '../support/processes.ts';
import { startUpstream } from '../support/upstream.ts';

async function init(args = [], files = {}) {
  const cwd = tempFolder(files);
  const ended = await norngate(['init', ...args], { cwd });
  const read = (name) => readFileSync(join(cwd, name), 'utf8');
  const specOf = (kind) =>
    parseAllDocuments(read('norngate.yaml'))
      .map((each) => each.toJS())
      .find((each) => each.kind === kind).spec;
  return { ...ended, cwd, read, specOf };
}

/** Runs the cases that init wrote, and these beside them: method, path, body and verdict or reason. */
async function expectVerdicts({ cwd }, rows) {
  const cases = rows.map(([method, path, body, expected, headers]) => ({
    principal: 'agent',
    method,
    path,
    body,
    headers,
    ...(/^(allow|approval)$/.test(expected)
      ? { expect: expected }
      : { expect: 'deny', reason: expected }),
  }));
  writeFileSync(join(cwd, 'more.test.yaml'), JSON.stringify({ cases }));
  const { status, stdout, stderr } = await norngate(['policy', 'test', 'norngate.yaml'], { cwd });
  expect(stdout + stderr).toContain(' 0 failed.\nEvery rule was reached.');
  expect(status).toBe(0);
}

test('with no input it writes a starter whose cases pass, and keeps keys and secrets apart', async () => {
  const made = await init();
  const { cwd, stdout, read, specOf } = made;
  expect(made).toMatchObject({ status: 0, stderr: '' });
  expect(Object.keys(specOf('GateConfig').ingress)).toEqual(['allowlist', 'rateLimit']);
  expect(specOf('Tenant').approvalBudget).toBeDefined();
  const keys = stdout.match(/ng_[\w-]+/g);
  expect(read('norngate.yaml').match(/sha256:\w+/g)).toEqual([...new Set(keys)].map(hashOf));
  expect(read('norngate.yaml') + read('norngate.test.yaml')).not.toContain('ng_');
  const [, schemaFile] = /^# yaml-language-server: \$schema=(.*)/.exec(read('norngate.yaml'));
  expect(JSON.parse(read(schemaFile)).title).toMatch(/NornGate/);

  expect(statSync(join(cwd, 'secrets')).mode & 0o777).toBe(0o700);
  const git = await start('sh', ['-c', 'git init -q && git status --porcelain -uall'], { cwd })
    .ended;
  expect(git.stdout).toBe('?? norngate.schema.json\n?? norngate.test.yaml\n?? norngate.yaml\n');
  await expectVerdicts(made, [['GET', '/', undefined, 'allow']]);
});

test('from OpenAPI 3 it takes what a resource can say, and lists the rest', async () => {
  const made = await init(['--openapi', resolve('test/start/shop.yaml'), '--host', 'Shop.test:80']);
  const { cwd, stdout, read, specOf } = made;
  expect(made).toMatchObject({ status: 0, stderr: '' });
  expect(specOf('Realm')).toMatchObject({
    hosts: ['shop.test'],
    upstream: 'https://eu.shop.invalid',
    credential: { header: 'x-api-key', secret: 'api-token' },
  });
  expect(specOf('Realm').resources.find(({ stream }) => stream).path).toBe('/v1/events');
  const pet = (more) => ({ name: 'Rex', ...more });
  await expectVerdicts(made, [
    ['GET', '/v1/pets/7', undefined, 'allow'],
    ['GET', '/v1/pets/7.json', undefined, 'allow'],
    ['GET', '/v1/pets/007', undefined, 'unknown-resource'],
    ['GET', '/v1/files/a/b.txt', undefined, 'allow'],
    ['GET', '/pets', undefined, 'unknown-resource'],
    ['POST', '/v1/pets?notify=1', pet({ price: 19.99, kind: null, parent: {} }), 'approval'],
    ['PUT', '/v1/pets/7', pet({ kind: 'two\n---\nlines', '<<': true }), 'approval'],
    ['POST', '/v1/pets/7/feed', undefined, 'approval'],
    ['DELETE', '/v1/pets/7', undefined, 'approval'],
    ['DELETE', '/v1/pets', undefined, 'no-matching-rule'],
    ['POST', '/v1/pets?api_key=1', pet(), 'query-undeclared'],
    ...[{ price: 0 }, { kind: 'dog' }, { colour: 1 }, { parent: 1 }, { '<<': 1 }].map((more) => [
      'POST',
      '/v1/pets',
      pet(more),
      'schema-violation',
    ]),
  ]);

  const leftOut = read('norngate.left-out.txt');
  for (const [reason, place] of [
    ['does not pass this method', 'TRACE /pets/{pet-id}'],
    ['only in letter case', '/Pets'],
    ['cannot match this path', '/search?by=name'],
    ['another file or host', '/elsewhere'],
    ['another file or host', 'POST /pets'],
    ['a server of its own', 'POST /uploads'],
    ['page has an unknown', 'POST /pets'],
    ['header X-Shop', 'POST /pets'],
    ['api_key is a credential', 'POST /pets'],
    ['"pattern"', 'POST /pets'],
    ['"maximum"', 'POST /pets'],
    ['"type"', 'POST /pets'],
    ['holds itself', 'POST /pets'],
    ['only JSON, form and YAML', 'POST /pets'],
    ['way to sign in', 'inQuery'],
    ['password', 'servers'],
  ]) {
    const group = leftOut.split('\n\n').find((each) => each.split('\n')[0].includes(reason));
    expect([reason, group?.split('\n')]).toEqual([reason, expect.arrayContaining([`  ${place}`])]);
  }
  const texts = readdirSync(cwd).flatMap((name) => (name === 'secrets' ? [] : read(name)));
  for (const text of [stdout, ...texts])
    for (const banned of ['hunter2', '\u001b', '\u202e']) expect(text).not.toContain(banned);
});

test('from Swagger 2, saved on Windows, it takes forms and nulls, and fetches nothing', async () => {
  const elsewhere = await startUpstream();
  const body = (schema) => ({ parameters: [{ in: 'body', name: 'body', required: true, schema }] });
  const field = { in: 'formData', name: 'amount', type: 'integer', required: true };
  const document = {
    swagger: '2.0',
    basePath: '/old',
    paths: {
      '/notes': { post: body({ properties: { text: { type: 'string' } } }) },
      '/notes/{id}': { put: body({ required: ['a'] }), patch: body({ required: ['b'] }) },
      '/notes/remote': { post: body({ $ref: `${elsewhere.url}/schema.json` }) },
      '/notes/refunds': { post: { parameters: [field] } },
      '/notes-of-admins': { get: {} },
    },
  };
  const saved = `\ufeff${JSON.stringify(document, null, '\t').replaceAll('\n', '\r\n')}`;
  const made = await init(
    ['--openapi', 'api.txt', '--upstream', 'http://127.0.0.1:1/new/', '--only', '/notes'],
    { 'api.txt': saved },
  );
  expect(made.specOf('Realm').credential).toBeUndefined();
  expect(made.read('norngate.left-out.txt')).toContain('--only:\n  /notes-of-admins');
  const form = { 'content-type': 'application/x-www-form-urlencoded' };
  await expectVerdicts(made, [
    ['POST', '/new/notes', { text: null }, 'approval'],
    ['POST', '/new/notes', { text: 1 }, 'schema-violation'],
    ['PATCH', '/new/notes/1', { b: 1 }, 'approval'],
    ['PATCH', '/new/notes/1', { c: 1 }, 'schema-violation'],
    ['POST', '/new/notes/refunds', 'amount=5', 'approval', form],
    ['POST', '/new/notes/refunds', 'amount=five', 'schema-violation', form],
    ['GET', '/new/notes-of-admins', undefined, 'unknown-resource'],
  ]);
  expect(elsewhere.seen).toEqual([]);
});

test('a path that is left out does not pass as a parameter of one that is kept', async () => {
  const paths = { '/users/{name}': { get: {} }, '/users/export-keys': { get: {} } };
  const made = await init(['--openapi', 'api.json', '--only', '/users/{name}'], {
    'api.json': JSON.stringify({ swagger: '2.0', paths }),
  });
  await expectVerdicts(made, [
    ['GET', '/users/odin', undefined, 'allow'],
    ['GET', '/users/export-keys', undefined, 'no-matching-rule'],
  ]);
});

test('a schema that doubles at each level, or is its own alias, stays small', async () => {
  const levels = Array.from({ length: 40 }, (_, at) => {
    const next = `{ $ref: '#/components/schemas/L${at + 1}' }`;
    return `    L${at}: { type: [object, null], properties: { a: ${next}, b: ${next} } }`;
  });
  const post = (schema) =>
    `{ post: { requestBody: { content: { '*/*': { schema: ${schema} } } } } }`;
  const made = await init(['--openapi', 'api.yaml'], {
    'api.yaml': `openapi: 3.1
paths:
  /wide: ${post("{ $ref: '#/components/schemas/L0' }")}
  /loop: ${post('&self { type: array, items: *self }')}
components:
  schemas:
${levels.join('\n')}`,
  });
  expect(made.stdout).toMatch(/deeper levels[^]*holds itself/);
  expect(made.read('norngate.yaml').length).toBeLessThan(30_000);
});

test('a wrong call names its cause, and writes nothing', async () => {
  const openapi = ['--openapi', 'api'];
  const calls = [
    [[], { 'norngate.yaml': 'mine' }, 'norngate.yaml already exists'],
    [['--upstream', 'http://me:hunter2@127.0.0.1'], {}, 'without a user name'],
    [['--host', 'http://gate/'], {}, '--host: write a host name'],
    [openapi, { api: '<html>Sign in</html>' }, 'api is no OpenAPI document'],
    [openapi, { api: '{"openapi": "3.0.0", "hunter2": [' }, 'neither JSON nor YAML'],
    [openapi, { api: 'openapi: 3.1.0' }, 'no operation'],
  ];
  await Promise.all(
    calls.map(async ([args, files, cause]) => {
      const { status, stderr, cwd, read } = await init(args, files);
      expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining(cause) });
      expect(stderr).not.toContain('hunter2');
      expect(Object.fromEntries(readdirSync(cwd).map((name) => [name, read(name)]))).toEqual(files);
    }),
  );
});
