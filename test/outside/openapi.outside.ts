import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { KINDS } from '../../services/core/ledger/record.ts';
import { allow, keyOf } from '../support/config.ts';
import { start, tempFolder } from '../support/processes.ts';
import { startStack } from '../support/stack.ts';
import { findSchemathesis, INSTALL_MS } from './tools.ts';

const CHECKS =
  'not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance';

let stack, program, served, records, ids;
beforeAll(async () => {
  program = await findSchemathesis();
  const approval = { approvers: ['finance'] };
  stack = await startStack({
    tenant: { approvalBudget: { units: 100, per: '1h' } },
    resources: [
      { type: 'plan', path: '/plans/{id}', sandbox: { mode: 'dry-run', query: { dryRun: 'All' } } },
    ],
    rules: [allow('refund', { approval }), allow('plan', { approval })],
  });
  stack.upstream.on('/records/failed', (response) => response.writeHead(422).end(Buffer.of(0xff)));
  stack.upstream.on('/records/lost', (response) => response.destroy());
  const ask = async (path, body) => (await stack.ask(path, body)).json.approvalId;
  await stack.read('/records/1');
  await stack.read('/models/1');
  await stack.read('/records/1', { as: null });
  for (const id of ['1', 'failed', 'lost', 'erased']) await stack.write(`/records/${id}`, { id });
  await stack.operate('subject.erase', { subject: 'record:erased', approval: true });
  await ask('/plans/1', { credit: 1 });
  await stack.decide(await ask('/refunds', { n: 1 }), 'deny');
  await stack.decide(await ask('/plans/2', { credit: 2 }), 'approve');
  await stack.ask('/plans/2', { credit: 2 });
  await stack.operate('trust.rotate', { approval: true });

  served = (await stack.asgard('/v1/openapi.json')).text;
  ({ records } = (await stack.asgard('/v1/audit?limit=1000')).json);
  const all = (field) => [...new Set(records.flatMap((record) => record[field] ?? []))];
  ids = {
    id: [...all('id'), ...all('requestId')],
    outcomeId: all('outcomeId'),
    approvalId: all('approvalId'),
  };
}, INSTALL_MS);

/** No generator would guess an id. The examples phase sends each of these, beside the made-up ones. */
function withRealIds() {
  const document = JSON.parse(served);
  const values = { ...ids, from: ['1'], to: ['5'] };
  for (const operation of Object.values(document.paths).flatMap(Object.values)) {
    for (const parameter of operation.parameters?.filter(({ required }) => required) ?? [])
      parameter.examples = Object.fromEntries(
        values[parameter.name].map((value) => [value, { value }]),
      );
    if (operation.requestBody)
      operation.requestBody.content['application/json'].example = { decision: 'approve' };
  }
  return document;
}

async function fuzz(document, token, ...more) {
  const folder = tempFolder({ 'openapi.json': JSON.stringify(document) });
  const { asgard, ca } = stack.info();
  const options = {
    url: asgard,
    'tls-verify': ca,
    header: `Authorization: Bearer ${token}`,
    checks: CHECKS,
    seed: 4471,
    'max-examples': 25,
    'generation-database': 'none',
    'report-har-path': 'calls.har',
    'output-sanitize': false,
  };
  const args = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
  const { status, stdout, stderr } = await start(
    program,
    ['run', 'openapi.json', '--no-color', ...args, ...more],
    {
      cwd: folder,
      env: { no_proxy: '*' },
    },
  ).ended;
  return { status, output: stdout + stderr, har: join(folder, 'calls.har') };
}

/** The operations of which no 200 was seen, and so none checked. */
function neverAnswered(har) {
  const done = JSON.parse(readFileSync(har, 'utf8')).log.entries.filter(
    ({ response }) => response.status === 200,
  );
  return Object.entries(JSON.parse(served).paths).flatMap(([path, methods]) => {
    const pattern = new RegExp(`^${path.replace(/\{\w+\}/, '[^/]+')}$`);
    return Object.entries(methods)
      .filter(
        ([method]) =>
          !done.some(
            ({ request }) =>
              request.method.toLowerCase() === method &&
              pattern.test(new URL(request.url).pathname),
          ),
      )
      .map(([, { operationId }]) => operationId);
  });
}

test('the stack holds every kind of record and outcome, and previews', async () => {
  expect(new Set(records.map(({ kind }) => kind))).toEqual(new Set(KINDS));
  expect(new Set(records.flatMap(({ status }) => status ?? []))).toEqual(
    new Set(['committed', 'failed', 'unknown']),
  );
  const { approvals } = (await stack.asgard('/v1/approvals')).json;
  expect(approvals.map(({ state, preview }) => [state, preview !== null])).toEqual([
    ['approved', true],
    ['denied', false],
    ['pending', true],
  ]);
});

test.each([
  ['admin', ['approval.decide']],
  ['sigrun', ['payload.get']],
])('as %s, schemathesis gets no 5xx and no answer outside the document', async (as, forbidden) => {
  const token = as === 'admin' ? stack.info().adminToken : keyOf(as);
  const { status, output, har } = await fuzz(
    withRealIds(),
    token,
    '--phases=examples,coverage,fuzzing',
  );
  expect(status === 0 ? 'passed' : output).toBe('passed');
  expect(neverAnswered(har)).toEqual(forbidden);
});

test('schemathesis objects to a document that misdescribes a receipt', async () => {
  const document = withRealIds();
  document.components.schemas.Receipt.properties.index = { type: 'string' };
  const only = ['--phases=examples', '--include-operation-id=receipt.get'];
  expect(await fuzz(document, stack.info().adminToken, ...only)).toMatchObject({
    status: 1,
    output: expect.stringContaining('Response violates schema'),
  });
});

test('Redocly accepts the document, and not one with a broken reference', async () => {
  const lint = (text) =>
    start(resolve('node_modules/.bin/redocly'), ['lint', '--format=json', 'openapi.json'], {
      cwd: tempFolder({ 'openapi.json': text }),
      env: { REDOCLY_TELEMETRY: 'off', REDOCLY_SUPPRESS_UPDATE_NOTICE: 'true' },
    }).ended;
  const { status, stdout } = await lint(served);
  const rules = new Set(JSON.parse(stdout).problems.map(({ ruleId }) => ruleId));
  // The package names no licence, and the two open calls refuse nobody.
  expect([status, rules]).toEqual([0, new Set(['info-license', 'operation-4xx-response'])]);
  expect((await lint(served.replace('schemas/Receipt', 'schemas/Nothing'))).status).toBe(1);
});
