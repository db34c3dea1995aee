import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { newEntry, newTrail } from '../services/core/ledger/record.ts';
import { Database } from '../services/core/store/database.ts';
import { Journal } from '../services/core/store/journal.ts';
import { Keyring } from '../services/core/store/keyring.ts';
import { allow, keyOf, principal, UPSTREAM_TOKEN } from './support/config.ts';
import { expectProblem, send } from './support/http.ts';
import { start } from './support/processes.ts';
import { leafHash } from './support/receipts.ts';
import { startStack } from './support/stack.ts';
import { times } from './support/wait.ts';

const UNKNOWN = '0'.repeat(32);
const FAR_CURSOR = Buffer.from(`after:${'9'.repeat(15)}`).toString('base64url');

let stack, write, approvalId;
beforeAll(async () => {
  stack = await startStack({
    replicas: 2,
    rules: [allow('refund', { approval: { approvers: ['finance'] } })],
    more: [principal('muninn', [], { attributes: { note: '\0\ud800' } })],
  });
  stack.upstream.on('/records/1', (response) => response.end('private-answer'));
  write = await stack.write('/records/1', { note: 'private-body' }, { key: 'private-key' });
  ({ approvalId } = (await stack.ask('/refunds', { note: 'private-body' })).json);
});

const allRecords = async (query) =>
  (await stack.pages(`/v1/audit?${query}`)).flatMap(({ json }) => json.records);

const entry = () =>
  newEntry(newTrail('none'), { kind: 'control', gate: null, decision: null, reason: null });

/** Writes as a gate does, for the values that no request can choose. */
async function withJournal(work) {
  const database = new Database(stack.info().databaseUrl);
  await work(new Journal(database, new Keyring(`${stack.state}/keyring`))).finally(() =>
    database.close(),
  );
}

test('a stranger is refused before the path is looked up, and nothing is served without TLS', async () => {
  expectProblem(await stack.asgard('/v1/nothing', { as: null }), 401, 'credential-missing');
  expectProblem(await stack.decide(approvalId, 'approve', 'nobody'), 401, 'credential-invalid');
  await expect(send(stack.info().asgard.replace('https', 'http'), '/v1/healthz')).rejects.toThrow(
    /hang up|ECONNRESET/,
  );
});

test('every call is recorded, allowed or not', async () => {
  const calls = [
    await stack.asgard('/v1/keys', { as: 'huginn' }),
    await stack.asgard('/v1/audit', { as: 'huginn' }),
    await stack.asgard('/v1/keys', { as: null }),
  ];
  expect(await Promise.all(calls.map(stack.recordsOf))).toMatchObject([
    [{ kind: 'control', principal: 'huginn', action: 'keys.list', decision: 'allow' }],
    [{ kind: 'control', principal: 'huginn', action: 'audit.list', decision: 'deny' }],
    [{ kind: 'control', principal: null, decision: 'deny' }],
  ]);
});

test.each([
  ['/v1/audit?gate=G9', 400, 'input-invalid'],
  ['/v1/audit?from=yesterday', 400, 'input-invalid'],
  ['/v1/audit?limit=1001', 400, 'input-invalid'],
  ['/v1/audit?cursor=mine', 400, 'input-invalid'],
  ['/v1/audit?principle=huginn', 400, 'input-invalid'],
  ['/v1/approvals?state=open', 400, 'input-invalid'],
  ['/v1/consistency?from=2&to=1', 400, 'input-invalid'],
  ['/v1/consistency?from=1&to=999999999', 400, 'input-invalid'],
  [`/v1/receipts/out_${UNKNOWN}`, 404, 'not-found'],
  ['/v1/audit/%zz', 404, 'not-found'],
])('%s is %i %s', async (path, status, reason) => {
  expectProblem(await stack.asgard(path), status, reason);
});

test.each([
  'audit?from=0000-01-01T00:00:00%2B23:59&to=9999-12-31T23:59:59.999999-23:59',
  'audit?principal=%00&resource=%ED%A0%80&requestId=%ff',
  `audit?order=asc&cursor=${FAR_CURSOR}`,
  `audit?order=desc&cursor=${FAR_CURSOR}`,
  `approvals?cursor=${FAR_CURSOR}`,
  'usage?to=1970-01-01',
  'usage?to=9999-12-31',
  'consistency?from=0&to=0',
])('/v1/%s is at the edge of what is valid, and is answered', async (path) => {
  expect((await stack.asgard(`/v1/${path}`)).status).toBe(200);
});

test('a decision with two readings, or of too many bytes, is refused', async () => {
  const decide = (body) => stack.asgard(`/v1/approvals/${approvalId}`, { as: 'sigrun', body });
  expectProblem(await decide('{"decision":"deny","decision":"approve"}'), 400, 'body-invalid');
  expectProblem(await decide(`{"decision":"approve"}${' '.repeat(20_000)}`), 413, 'body-too-large');
});

test('a record is found by its id, and a request by its last record', async () => {
  const [admission, outcome] = await stack.recordsOf(write);
  expect((await stack.asgard(`/v1/audit/${admission.id}`)).json).toEqual(admission);
  expect((await stack.asgard(`/v1/audit/${write.requestId}`)).json).toEqual(outcome);
});

test("a receipt never changes, and the manual's function verifies it", async () => {
  const receipts = await times(5, () => stack.asgard(`/v1/receipts/${write.outcomeId}`));
  expect(new Set(receipts.map(({ text }) => text)).size).toBe(1);
  const [, code] = /```js\n([^`]*)```/.exec(readFileSync('docs/ledger-format.md', 'utf8'));
  const given = `const receipt = ${receipts[0].text}, keys = ${(await stack.asgard('/v1/keys')).text};`;
  const check =
    'console.log(String([receipt, { ...receipt, index: 99 }].map((each) => isGenuine(each, keys))))';
  expect(
    await start(process.execPath, ['--input-type=module', '-e', code + given + check]).ended,
  ).toMatchObject({ stdout: 'true,false\n' });
});

test('pages neither skip nor repeat while records are written, and the chain holds', async () => {
  let isWriting = true;
  const ids = ['%22%5D', '%E2%82%AC', '%F0%9F%98%80', "';--", '%EF%BF%BD'];
  const written = times(16, async (at) => {
    for (let count = 0; count < 120; count++)
      await stack.read(`/${at % 4 ? 'records' : 'models'}/${ids[count % ids.length]}`);
  }).finally(() => (isWriting = false));
  // From a little before the end, where the last block is filling.
  await times(3, async () => {
    while (isWriting) {
      const { nextCursor } = (await stack.asgard('/v1/audit?limit=256')).json;
      const { records } = (
        await stack.asgard(
          `/v1/audit?order=asc&limit=1000${nextCursor ? `&cursor=${nextCursor}` : ''}`,
        )
      ).json;
      expect(records.at(-1).index - records[0].index).toBe(records.length - 1);
    }
  });
  await written;

  const records = await allRecords('order=asc&limit=700');
  expect(records.length).toBeGreaterThan(16 * 120);
  expect(records.map(({ index }) => index)).toEqual(records.map((_, at) => at));
  expect(records.map(({ prev_hash }) => prev_hash)).toEqual([
    null,
    ...records.slice(0, -1).map(leafHash),
  ]);

  const [from, to] = [records[500].timestamp, records[1500].timestamp];
  for (const [query, matches] of [
    ['gate=policy&decision=deny', ({ gate, decision }) => gate === 'policy' && decision === 'deny'],
    ['resource=record:%22%5D', ({ resource }) => resource === 'record:"]'],
    ['resource=model:%F0%9F%98%80', ({ resource }) => resource === 'model:😀'],
    ['kind=outcome&principal=huginn', ({ kind }) => kind === 'outcome'],
    [`from=${from}&to=${to}`, ({ timestamp }) => timestamp >= from && timestamp <= to],
  ]) {
    const expected = records.filter(matches).toReversed();
    expect(expected.length).toBeGreaterThan(0);
    expect(await allRecords(`${query}&limit=97`)).toEqual(expected);
  }
});

const deniedRead = () => stack.read('/records/1', { as: 'muninn' });
const newApproval = () => stack.ask('/refunds', { n: randomUUID() });

test.each([
  ['audit?order=asc&principal=muninn', 'records', 'requestId', deniedRead],
  ['audit?order=desc&principal=muninn', 'records', 'requestId', deniedRead],
  ['approvals?state=pending', 'approvals', 'approvalId', newApproval],
])(
  'a walk through %s sees each earlier item once, while more are written',
  async (query, list, id, add) => {
    const earlier = (await times(8, add)).map(({ json }) => json[id]);
    const seen = [];
    let cursor = '';
    do {
      const [{ json }] = await Promise.all([stack.asgard(`/v1/${query}&limit=3${cursor}`), add()]);
      seen.push(...json[list]);
      cursor = json.nextCursor && `&cursor=${json.nextCursor}`;
    } while (cursor);
    const ids = seen.map((item) => item[id]);
    expect(ids).toEqual([...new Set(ids)]);
    expect(ids).toEqual(expect.arrayContaining(earlier));
  },
);

test('pages part records of one timestamp without losing any', async () => {
  const timestamp = '2020-01-01T00:00:00.000Z';
  const entries = Array.from({ length: 7 }, () => ({ ...entry(), timestamp }));
  await withJournal((journal) => Promise.all(entries.map((each) => journal.record(each))));
  const ids = entries.map(({ id }) => id);
  for (const [order, expected] of [
    ['asc', ids],
    ['desc', ids.toReversed()],
  ]) {
    const records = await allRecords(`from=${timestamp}&to=${timestamp}&order=${order}&limit=2`);
    expect(records.map(({ id }) => id)).toEqual(expected);
  }
});

test('a NUL or half a surrogate pair in any field is recorded, and so is its batch', async () => {
  const [odd, recorded] = ['\0\ud800\n\\u0000\udfff', '\0\ufffd\n\\u0000\ufffd'];
  const fields = ['tenant', 'principal', 'realm', 'resource', 'action', 'rule', 'reason'];
  const { requestId } = entry();
  const entries = [{}, ...fields.map((field) => ({ [field]: odd })), {}];
  await withJournal((journal) =>
    Promise.all(entries.map((each) => journal.record({ ...entry(), requestId, ...each }))),
  );
  const records = await stack.recordsOf({ requestId });
  expect(records).toMatchObject([{}, ...fields.map((field) => ({ [field]: recorded })), {}]);
  const { records: latest } = (await stack.asgard('/v1/audit?limit=100')).json;
  expect(latest).toEqual(expect.arrayContaining(records));
  expect(latest.slice(0, -1).map(({ prev_hash }) => prev_hash)).toEqual(
    latest.slice(1).map(leafHash),
  );
  expect(await allRecords(`principal=${encodeURIComponent(recorded)}`)).toEqual([records[2]]);
});

test('a NUL or half a surrogate pair in a body is kept for its approver', async () => {
  const body = '{"\\u0000":"\\ud800"}';
  const { json } = await stack.ask('/refunds', body);
  expect((await stack.decide(json.approvalId, 'approve')).json.request.body).toBe(body);
  expect((await stack.ask('/refunds', body)).status).toBe(200);
});

test('Postgres and the logs hold no credential, key, body or answer in the clear', async () => {
  const tables = await stack.sql(`select tablename from pg_tables where schemaname = 'public'`);
  const rows = await Promise.all(
    tables.map(({ tablename }) => stack.sql(`select t::text from ${tablename} t`)),
  );
  const logs = ['gate-1', 'gate-2', 'asgard', 'envoy'].map((name) =>
    readFileSync(`${stack.state}/logs/${name}.log`, 'utf8'),
  );
  const everything = JSON.stringify([rows, logs]);
  expect(everything).toContain(write.outcomeId);
  for (const secret of [
    'private-',
    keyOf('huginn'),
    UPSTREAM_TOKEN,
    stack.info().adminToken,
    'PRIVATE KEY',
  ]) {
    expect([
      secret,
      everything.includes(secret),
      everything.includes(Buffer.from(secret).toString('hex')),
    ]).toEqual([secret, false, false]);
  }
});

test.each([
  "update ledger_segments set records = ''",
  'delete from ledger_segments',
  'truncate ledger_segments',
  'delete from receipts',
])('Postgres refuses: %s', (statement) =>
  expect(stack.sql(statement)).rejects.toThrow('append-only'),
);
