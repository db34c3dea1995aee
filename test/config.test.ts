import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { hashOf } from './support/config.ts';
import { norngate, tempFolder } from './support/processes.ts';

const EXAMPLE = readFileSync('examples/quickstart/norngate.yaml', 'utf8');

const validate = (files, path = 'norngate.yaml') =>
  norngate(['config', 'validate', path], { cwd: tempFolder(files) });
const snapshotOf = ({ stdout }) => /sha256:\w+/.exec(stdout)[0];

test.each([
  ['a misspelt field', 'mayChange:', 'maychange:', 'Did you mean "mayChange"?'],
  ['a misspelt kind', 'kind: Tenant', 'kind: Tennant', 'Did you mean "Tenant"?'],
  [
    'an unknown tenant',
    'tenants: [acme]',
    'tenants: [acne]',
    'unknown tenant "acne". Did you mean "acme"?',
  ],
  [
    'an unknown resource',
    'resources: [user-record]',
    'resources: [user-records]',
    'Did you mean "user-record"?',
  ],
  [
    'an unknown action',
    'actions: [read, write]',
    'actions: [read, wirte]',
    'Did you mean "write"?',
  ],
  [
    'an unknown built-in role',
    "'norngate:viewer'",
    "'norngate:veiwer'",
    'Did you mean "norngate:viewer"?',
  ],
  ['an empty selector', 'resources: [user-record]', 'resources: []', 'an empty list is ambiguous'],
  [
    'an ambiguous path',
    'path: /models/{id}',
    'path: /records/{name}',
    'ambiguous: resource "user-record"',
  ],
  [
    'a condition on an unknown field',
    'request.body.amount > 10000',
    'request.bdy.amount > 10000',
    'request has no field "bdy". Did you mean "body"?',
  ],
  [
    'a condition of the wrong type',
    'request.body.amount > 10000',
    'principal.name',
    'where bool is needed',
  ],
  [
    'a condition on an unknown action',
    'request.body.amount > 10000',
    'action in ["read", "wirte"]',
    'Did you mean "write"?',
  ],
  ['a duration without a unit', 'units: 100, per: 24h', 'units: 100, per: 24', 'with its unit'],
  ['a bad CIDR', '127.0.0.0/8', '127.0.0.0/33', 'write a CIDR'],
  [
    'a misspelt schema keyword',
    'schema: { type: object }',
    'schema: { typ: object }',
    'unknown keyword',
  ],
  ['a secret that is a path', 'secret: crm-token', 'secret: ../crm-token', 'not a value or a path'],
  ['a key in place of its hash', 'apiKeys: [] #', 'apiKeys: [ng_secret] #', 'never the key'],
  [
    'a number that would be rounded',
    'sensitivity: pii',
    'sensitivity: 1234567890123456789',
    'would be rounded',
  ],
  ['a field given twice', 'sensitivity: pii', 'path: /other', 'unique'],
  ['a terminal escape in a name', 'sensitivity: pii', '"\\e[2J": pii', 'unknown field "\\x1b[2J"'],
  ['tls for a plain upstream', 'tenants: [acme]', 'tls: { ca: ca }', 'https:// upstream'],
  ['a dry run without a marker', 'mode: shadow', 'mode: dry-run', 'what makes a request a dry run'],
  ['a delivery', 'sensitivity: pii', 'delivery: envy', 'unknown value "envy"'],
  ['idempotentFor', 'sensitivity: pii', 'idempotentFor: 24', 'with its unit'],
  ['an id that is no name', 'sensitivity: pii', 'id: action == "read"', 'where string'],
  [
    'a receiver that is no URL',
    'approvalBudget: { units: 100, per: 24h }',
    'notify: [{ url: chat, secret: a }]',
    'https://',
  ],
])('%s is refused with its file and line', async (_name, sound, faulty, advice) => {
  const line = EXAMPLE.slice(0, EXAMPLE.indexOf(sound)).split('\n').length;
  const { status, stderr } = await validate({ 'norngate.yaml': EXAMPLE.replace(sound, faulty) });
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(new RegExp(`^norngate.yaml:${line}: .*\n$`)),
  ]);
  expect(stderr).toContain(advice);
  expect(stderr).not.toContain('ng_secret');
});

test('a file as people save it is the same snapshot', async () => {
  const [first, ...rest] = EXAMPLE.split('---\n');
  const results = await Promise.all([
    validate({ 'norngate.yaml': EXAMPLE }),
    validate({ 'norngate.yaml': EXAMPLE.replaceAll('\n', '\r') }),
    validate({ 'norngate.yaml': `\ufeff${EXAMPLE.replaceAll('\n', '\r\n')}` }),
    validate({ 'norngate.yaml': `---\n# nothing\n---\n${EXAMPLE.trimEnd()}` }),
    validate({ 'a.yml': first, 'b.yaml': rest.join('---\n'), 'b.yaml~': '{', '.b.yaml': '{' }, '.'),
  ]);
  expect(results.map(snapshotOf)).toEqual(Array(5).fill(snapshotOf(results[0])));
});

test.each([
  [['config', 'validate', 'missing.yaml'], 'missing.yaml: no such file or folder'],
  [['config', 'validate'], "missing required argument 'path'"],
  [['up', '--replicas', '0'], 'Use 1 to 16'],
  [['serve', 'gate'], 'Set NORNGATE_DATABASE_URL'],
  [
    [
      'envoy',
      'render',
      'gateway',
      '--config',
      join('examples', 'quickstart'),
      '--listen',
      'localhost:80',
    ],
    'Write IP:PORT',
  ],
])('the wrong call %j exits with 2 and one line', async (args, message) => {
  const { status, stderr } = await norngate(args);
  expect([status, stderr.trim().split('\n')]).toEqual([2, [expect.stringContaining(message)]]);
});

test('apikey new prints a fresh key beside its hash', async () => {
  const outputs = await Promise.all([norngate(['apikey', 'new']), norngate(['apikey', 'new'])]);
  const [[, key, hash], [, otherKey]] = outputs.map(({ stdout }) =>
    /^key +(\S{40,})\nhash +(\S+)\n$/.exec(stdout),
  );
  expect(hash).toBe(hashOf(key));
  expect(otherKey).not.toBe(key);
});
