import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { allow, configuration, document, toYaml } from '../support/config.ts';
import { norngate, tempFolder } from '../support/processes.ts';

const EXAMPLE = readFileSync('examples/quickstart/norngate.yaml', 'utf8');
const CASES = readFileSync('examples/quickstart/norngate.test.yaml', 'utf8');
const CONFIG = toYaml(
  configuration('http://127.0.0.1:1', {
    rules: [
      allow('refund', {
        approval: { approvers: ['finance'], standing: 'request.body.amount < 10' },
        limit: { sum: 'request.body.amount', max: 100, per: '1h' },
      }),
      allow('model', {
        roles: ['agent'],
        when: 'principal.claims.id == 9007199254740993 && env.time.getHours("Asia/Tokyo") == 9 && env.ip == "10.0.0.1" && request.headers["x-why"] == "a: b"',
      }),
    ],
    more: [
      document('Issuer', 'corp', {
        url: 'https://id.example',
        audience: 'gate',
        tenants: ['acme'],
        claims: { roles: 'groups' },
        roleMap: { bots: ['agent'] },
      }),
    ],
  }),
);
const claims = (id) => `{"sub":"bot","groups":["bots"],"id":${id}}`;

const policy = (args, files) =>
  norngate(['policy', ...args], { cwd: tempFolder({ 'norngate.yaml': CONFIG, ...files }) });
const runCases = (cases, ...args) =>
  policy(['test', '.', ...args], { 'a.test.yaml': toYaml([{ cases }]) });
const explain = (args, files) => policy(['explain', '--config', '.', ...args], files);

test.each([
  [['.'], 'a.test.yaml'],
  [['norngate.yaml'], 'a.test.yml'],
  [['a.test.yaml'], 'a.test.yaml'],
  [['cases.yaml', '--config', 'norngate.yaml'], 'cases.yaml'],
  [['tests', '--config', '.'], 'tests/a.test.yaml'],
])("policy test %j finds the example's cases in %s", async (args, file) => {
  expect(
    await policy(['test', ...args], { 'norngate.yaml': EXAMPLE, [file]: CASES }),
  ).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('7 passed, 0 failed.\nEvery rule was reached.'),
  });
});

test('a failed case shows what was expected, what happened and why', async () => {
  const read = { principal: 'huginn', path: '/records/1' };
  const refund = { principal: 'huginn', path: '/refunds', body: {} };
  const { status, stdout } = await runCases([
    { ...refund, name: 'clear\u001b[2J\nok', expect: 'allow' },
    { ...refund, expect: 'deny', reason: 'no-matching-rule' },
    { ...read, expect: 'allow', rule: 'refund' },
    { ...read, expect: 'allow', rule: 'records' },
  ]);
  expect(status).toBe(1);
  expect(stdout).toContain(
    'FAIL  clear\\x1b[2J ok (a.test.yaml)\n      expected  allow\n      got       deny (condition-error), rule refund\n',
  );
  expect(stdout).toContain('standing: request.body.amount < 10 => error: no such key: amount');
  expect(stdout).toContain('1 passed, 3 failed.\nNo case reached: model\n');
});

test('a case can be a token at a time and an address', async () => {
  const token = {
    issuer: 'corp',
    claims: claims('9007199254740993'),
    path: '/models/1',
    headers: { 'X-Why': 'a: b' },
    time: '2030-01-31T01:00:00+01:00',
    ip: '10.0.0.1',
  };
  const denied = { ...token, expect: 'deny', reason: 'no-matching-rule' };
  const { status, stdout } = await runCases(
    [
      { ...token, expect: 'allow', rule: 'model' },
      { ...denied, claims: claims('9007199254740992') },
      { ...denied, time: '2030-01-31T01:00:00Z' },
      { ...denied, claims: { sub: 'bot', groups: ['people'] } },
      { ...denied, claims: { sub: 'bot', cnf: {} }, reason: 'credential-invalid' },
    ],
    '--output',
    'json',
  );
  const report = JSON.parse(stdout);
  expect([status, report]).toMatchObject([
    0,
    { passed: 5, failed: 0, unreachedRules: ['records', 'refund'] },
  ]);
  expect(report.cases[0]).toMatchObject({ passed: true, actual: { principal: 'corp:acme:bot' } });
});

test('each fault in a file of cases has its line and advice', async () => {
  const faults = [
    ['principal: hugin, path: /, expect: allow', 'Did you mean "huginn"?'],
    ['principal: huginn, path: /, expect: alow', 'Did you mean "allow"?'],
    ['principal: huginn, path: /, expect: deny, rule: refunds', 'Did you mean "refund"?'],
    ['principal: huginn, path: /, expect: deny, reson: x', 'Did you mean "reason"?'],
    ['principal: huginn, path: /, expect: allow, reason: denied-by-rule', 'only a denial'],
    ['principal: huginn, path: /, expect: deny, time: 2030-01-31', 'with its zone'],
    ['principal: huginn, path: /, expect: deny, method: get, body: {}', 'a GET has no body'],
    ['principal: huginn, path: /, expect: deny, headers: { "a b": c }', "headers' names"],
    ['principal: huginn, path: refunds, expect: deny', 'begins with "/"'],
    ['principal: huginn, expect: deny', 'path: this field is required'],
    ['issuer: corp, claims: {}, path: /, expect: deny', 'need a "sub"'],
    ['principal: , path: /, expect: deny', 'write a name'],
    ['path: /, expect: deny', 'name a principal'],
  ];
  const text = `cases:\n${faults.map(([fields]) => `  - { ${fields} }\n`).join('')}`;
  const { status, stderr } = await policy(['test', '.'], { 'a.test.yaml': text });
  expect(status).toBe(2);
  expect(
    stderr
      .trim()
      .split('\n')
      .map((line) => line.split(/: (.*)/, 2)),
  ).toEqual(
    faults.map(([, advice], at) => [`a.test.yaml:${at + 2}`, expect.stringContaining(advice)]),
  );
});

test.each([
  ['no cases found', ['test', '.'], { 'a.test.yaml': '# none yet' }],
  ['cases.yaml:2: cases: cases are not configuration', ['test', '.'], { 'cases.yaml': CASES }],
  ['norngate.yaml:1:', ['explain', '--config', '.', '--path', '/'], { 'norngate.yaml': 'a: b' }],
  [
    'Did you mean "huginn"?',
    ['explain', '--config', '.', '--path', '/', '--principal', 'hugin'],
    {},
  ],
])('a wrong call exits with 2: %s', async (message, args, files) => {
  expect(await policy(args, files)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});

test('explain shows the approval, the limit and each rule', async () => {
  const args = ['--principal', 'sigrun', '--path', '/refunds', '--body', '@body.json'];
  expect(await explain(args, { 'body.json': '{"amount":70}' })).toMatchObject({
    status: 0,
    stdout: `verdict   approval, rule refund
request   sigrun would write refund in midgard
approval  refund: 1 of finance, within 1h
limit     refund: adds 70 to a total of at most 100 per 1h

refund (allow) applies
  standing: request.body.amount < 10 => false
  sum: request.body.amount => 70
records (allow) does not apply: no match in roles, resources
model (allow) does not apply: no match in roles, resources
`,
  });
});

test("explain gives a condition's error, and exits with 1 for a denial", async () => {
  const args = ['--issuer', 'corp', '--claims', claims('9007199254740993'), '--path', '/models/1'];
  args.push('--time', '2030-01-31T00:00:00Z', '--ip', '10.0.0.1', '--output', 'json');
  const [denied, allowed] = await Promise.all([
    explain(args),
    explain([...args, '--header', 'X-Why: a: b']),
  ]);
  expect([allowed.status, denied.status]).toEqual([0, 1]);
  expect(JSON.parse(denied.stdout)).toMatchObject({
    verdict: 'deny',
    reason: 'condition-error',
    rule: 'model',
    rules: [
      { name: 'records', missed: ['resources'] },
      { name: 'refund', missed: ['resources'] },
      { name: 'model', applies: false, missed: [], when: { error: 'no such key: x-why' } },
    ],
  });
});
