import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { CompactSign, SignJWT } from 'jose';
import { allow, document, principal } from '../support/config.ts';
import { expectProblem } from '../support/http.ts';
import { newSigningKey, startIssuer } from '../support/issuer.ts';
import { leafHash } from '../support/receipts.ts';
import { startStack } from '../support/stack.ts';
import { failuresOf, times, traffic, until } from '../support/wait.ts';

const AGENT = { tenant: 'acme', groups: ['bots'] };
const now = () => Math.floor(Date.now() / 1000);

let stack, upstream, corp, rotating, flaky;
beforeAll(async () => {
  [corp, rotating, flaky] = await times(3, () =>
    startIssuer({ bot: AGENT, 'bot-7': {}, alice: { tenant: 'acme', groups: ['treasury'] } }),
  );
  const issuer = (name, url, spec) =>
    document('Issuer', name, {
      url,
      audience: 'norngate',
      tenants: ['acme', 'globex'],
      claims: { tenant: 'tenant', roles: 'groups' },
      roleMap: { bots: ['agent'], treasury: ['finance'], staff: ['norngate:viewer'] },
      ...spec,
    });
  stack = await startStack({
    realm: { tenants: ['acme', 'globex', 'initech'] },
    rules: [
      allow('refund', { approval: { approvers: ['finance'] } }),
      { name: 'barred', effect: 'deny', principals: ['corp:acme:mallory'] },
      allow('model', { when: 'principal.claims.account == 9007199254740993' }),
    ],
    more: [
      document('Tenant', 'globex'),
      document('Tenant', 'initech'),
      issuer('corp', corp.url),
      issuer('rotating', `${rotating.url}/`),
      issuer('flaky', flaky.url, { tenants: ['acme'], claims: { roles: 'access.roles' } }),
      principal('muninn', ['agent'], { oidc: { issuer: 'corp', subject: 'bot-7' } }),
    ],
  });
  ({ upstream } = stack);
});

const read = async (token, path = '/records/1') => stack.read(path, { as: { token: await token } });
const signed = (claims, options) => corp.sign({ ...AGENT, ...claims }, options);
const seenAs = () => upstream.seen.at(-1).headers['x-norngate-principal'];

test("a provider's token passes the gates with its mapped roles, and never reaches the upstream", async () => {
  const token = await corp.tokenOf('bot');
  const write = await stack.write('/records/1', {}, { as: { token } });
  expect([write.status, seenAs()]).toEqual([200, 'corp:acme:bot']);
  expect(JSON.stringify(upstream.seen.at(-1).headers)).not.toContain(token);
  const receipt = await stack.asgard(`/v1/receipts/${write.outcomeId}`, { as: { token } });
  expect(receipt.json).toMatchObject({ tenant: 'acme', principal: 'corp:acme:bot' });
});

test('a listed subject is its principal, with the same keys and only its own roles', async () => {
  const first = await stack.write('/records/1', {}, { as: 'muninn', key: 'shared' });
  const token = await signed({ sub: 'bot-7', groups: ['staff'] });
  const retry = await stack.write('/records/1', {}, { as: { token }, key: 'shared' });
  expect(retry).toMatchObject({ status: 200, outcomeId: first.outcomeId });
  expectProblem(await stack.asgard('/v1/audit', { as: { token } }), 403, 'role-missing');
  expect([(await read(corp.tokenOf('bot-7'))).status, seenAs()]).toEqual([200, 'muninn']);
});

test("a rule can name a token's principal", async () => {
  expectProblem(await read(signed({ sub: 'mallory' })), 403, 'denied-by-rule');
});

test('a subject gains nothing from a name that it shares', async () => {
  expectProblem(await read(signed({ sub: 'huginn', groups: [] })), 403, 'no-matching-rule');
  expectProblem(
    await read(rotating.sign({ sub: 'bot-7', tenant: 'acme' })),
    403,
    'no-matching-rule',
  );
  const tokens = [signed({ sub: 'huginn' }), signed({ sub: 'huginn', tenant: 'globex' })];
  const callers = ['huginn', ...(await Promise.all(tokens)).map((token) => ({ token }))];
  const writes = await times(3, (at) =>
    stack.write('/records/1', {}, { as: callers[at], key: 'same' }),
  );
  expect(new Set(writes.map(({ outcomeId }) => outcomeId ?? writes[0].outcomeId)).size).toBe(3);
  expectProblem(
    await stack.asgard(`/v1/receipts/${writes[1].outcomeId}`, { as: callers[2] }),
    404,
    'not-found',
  );
});

test("a person approves with a token, in that token's tenant only", async () => {
  const { approvalId } = (await stack.ask('/refunds', { amount: 1 })).json;
  const stranger = { token: await signed({ tenant: 'globex', groups: ['treasury'] }) };
  expectProblem(await stack.decide(approvalId, 'approve', stranger), 404, 'not-found');
  const decided = await stack.decide(approvalId, 'approve', { token: await corp.tokenOf('alice') });
  expect(decided.json).toMatchObject({
    state: 'approved',
    votes: [{ approver: 'corp:acme:alice' }],
  });
});

const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const payloadOf = async () => (await signed()).split('.')[1];
const keyedWithPublicKey = () =>
  new SignJWT({ ...AGENT, iss: corp.url, aud: 'norngate', sub: 'a', exp: now() + 60 })
    .setProtectedHeader({ alg: 'HS256', kid: corp.keys[0].kid })
    .sign(Buffer.from(corp.keys[0].publicKey.export({ format: 'pem', type: 'spki' })));
const bringsItsOwnKey = (key = newSigningKey(corp.keys[0].kid)) =>
  signed(
    {},
    { key, header: { jwk: key.publicKey.export({ format: 'jwk' }), jku: `${upstream.url}/keys` } },
  );

test.each([
  ['no algorithm', async () => `${encode({ alg: 'none' })}.${await payloadOf()}.`],
  ['HS256 keyed with the public key', keyedWithPublicKey],
  ['a key of its own', bringsItsOwnKey],
  ["another issuer's key", () => signed({}, { key: rotating.keys[0] })],
  ['another audience', () => signed({ aud: 'other' })],
  ['no audience', () => signed({ aud: undefined })],
  ['an unknown issuer', () => signed({ iss: upstream.url })],
  ['no expiry', () => signed({ exp: undefined })],
  ['a start in ten minutes', () => signed({ nbf: now() + 600 })],
  ['no subject', () => signed({ sub: undefined })],
  ['a tenant that its issuer may not speak for', () => signed({ tenant: 'initech' })],
  ['no tenant', () => signed({ tenant: undefined })],
  ['two tenants', () => signed({ tenant: ['acme', 'globex'] })],
  ["another tenant than its principal's", () => signed({ sub: 'bot-7', tenant: 'globex' })],
  ['a binding to a key', () => signed({ cnf: { jkt: 'abc' } })],
  ['over 16 KiB', () => signed({ padding: 'x'.repeat(16_384) })],
])('a token with %s is refused by the gates and by Asgard', async (_name, make) => {
  const [token, seenBefore] = [await make(), upstream.seen.length];
  expectProblem(await read(token), 401, 'credential-invalid');
  expectProblem(await stack.asgard('/v1/keys', { as: { token } }), 401, 'credential-invalid');
  expect(upstream.seen).toHaveLength(seenBefore);
});

test.each([
  [['agent']],
  [['norngate:admin']],
  [['constructor', '__proto__']],
  ['bots and staff'],
  [{ bots: 1 }],
])('the unmapped roles %j grant nothing', async (groups) => {
  const token = await signed({ groups });
  expectProblem(await read(token), 403, 'no-matching-rule');
  expectProblem(await stack.asgard('/v1/audit', { as: { token } }), 403, 'role-missing');
});

test.each([
  ['issued two seconds ahead', () => ({ iat: now() + 2, nbf: now() + 2 })],
  ['with a list of audiences', () => ({ aud: ['other', 'norngate'] })],
  ['with one role as text', () => ({ groups: 'bots' })],
])('a token %s passes', async (_name, claims) => {
  expect((await read(signed(claims()))).status).toBe(200);
});

test('a subject with any characters is one header value, and its record verifies', async () => {
  const answer = await read(signed({ sub: 'a\0\r\nb: é,%\ud800' }));
  expect([answer.status, seenAs()]).toEqual([200, 'corp:acme:a%00%0D%0Ab:%20%C3%A9%2C%25%ud800']);
  const [record] = await stack.recordsOf(answer);
  const { records } = (await stack.asgard('/v1/audit?limit=5')).json;
  expect(records.find(({ index }) => index === record.index + 1).prev_hash).toBe(leafHash(record));
});

test('a condition sees the claims, with no number rounded', async () => {
  const withAccount = async (digits) => {
    const claims = JSON.stringify({
      ...AGENT,
      iss: corp.url,
      aud: 'norngate',
      sub: 'a',
      exp: now() + 60,
    });
    const payload = Buffer.from(claims.replace('{', `{"account":${digits},`));
    const { kid, privateKey } = corp.keys[0];
    return read(
      new CompactSign(payload).setProtectedHeader({ alg: 'RS256', kid }).sign(privateKey),
      '/models/1',
    );
  };
  expect((await withAccount('9007199254740993')).status).toBe(200);
  expectProblem(await withAccount('9007199254740992'), 403, 'no-matching-rule');
});

test('a token that has passed is refused from its expiry on, also after a hold', async () => {
  const exp = now() + 3;
  const token = await signed({ exp });
  expect((await read(token)).status).toBe(200);
  const held = stack.write('/refunds', { amount: 2 }, { as: { token } });
  const { approvalId } = await stack.pending({ amount: 2 });
  await until(() => Date.now() >= exp * 1000);
  expectProblem(await read(token), 401, 'credential-expired');
  await stack.decide(approvalId, 'approve');
  expectProblem(await held, 401, 'credential-expired');
});

test('a key is rotated under traffic with no failed request, and then withdrawn', async () => {
  const [old] = rotating.keys;
  const oldToken = await rotating.tokenOf('bot');
  const load = traffic(4, (at) => read(at === 0 ? oldToken : rotating.tokenOf('bot')));
  await load.more(50);
  const forged = () =>
    rotating.sign(AGENT, { key: { ...old, privateKey: corp.keys[0].privateKey } });
  for (let tries = 0; tries < 3; tries++)
    expectProblem(await read(forged()), 401, 'credential-invalid');
  const next = newSigningKey();
  rotating.publish(next, old);
  await load.more(100);
  expect(failuresOf(await load.stop())).toEqual([]);

  const last = newSigningKey();
  rotating.publish(last, next);
  await until(async () => (await read(rotating.tokenOf('bot'))).status === 200);
  expectProblem(await read(oldToken), 401, 'credential-invalid');
});

test('strangers with unknown key ids cause few fetches', async () => {
  const { privateKey } = newSigningKey();
  const [fetchesBefore, startedAt] = [corp.fetches, Date.now()];
  for (let round = 0; round < 10; round++) {
    const answers = await times(10, (at) =>
      read(signed({}, { key: { kid: `${round}-${at}`, privateKey } })),
    );
    expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([401]));
  }
  expect(corp.fetches - fetchesBefore).toBeLessThanOrEqual(2 + (Date.now() - startedAt) / 4000);
});

test('an issuer that is down gives 503, unless the key is known', async () => {
  const token = (options) =>
    flaky.sign({ access: { roles: ['bots'] }, jti: randomUUID() }, options);
  expect(flaky.fetches).toBe(0);
  flaky.isDown = true;
  expectProblem(await read(token()), 503, 'issuer-unavailable');
  flaky.isDown = false;
  await until(async () => (await read(token())).status === 200);
  flaky.isDown = true;
  const key = newSigningKey();
  await until(async () => (await read(token({ key }))).status === 503);
  expect((await read(token())).status).toBe(200);
});

test('a change of configuration ends what a token was verified for', async () => {
  const token = await corp.tokenOf('bot');
  expect((await read(token)).status).toBe(200);
  writeFileSync(
    stack.config,
    readFileSync(stack.config, 'utf8').replace('audience: norngate', 'audience: renamed'),
  );
  await until(async () => (await read(token)).status === 401);
  await until(async () => (await stack.asgard('/v1/keys', { as: { token } })).status === 401);
});
