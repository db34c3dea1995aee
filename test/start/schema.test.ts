import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { Ajv } from 'ajv';
import { parseAllDocuments } from 'yaml';
import { parseDocuments } from '../../services/core/config/documents.ts';
import { configuration, document, hashOf } from '../support/config.ts';
import { norngate } from '../support/processes.ts';

let validate;
beforeAll(async () => {
  const { stdout } = await norngate(['config', 'schema']);
  validate = new Ajv({ allowUnionTypes: true, strictTypes: false }).compile(JSON.parse(stdout));
});

function loaderFaults(source) {
  const faults = [];
  parseDocuments([source], faults);
  return faults;
}

const realm = (more, resource) =>
  document('Realm', 'api', {
    hosts: ['api.test'],
    upstream: 'http://127.0.0.1:1',
    resources: [{ type: 'thing', path: '/things', ...resource }],
    ...more,
  });
const rule = (more) =>
  document('Policy', 'p', { rules: [{ name: 'r', effect: 'allow', ...more }] });
const bucket = { unit: 'tenant', tokens: 1, refillPerSecond: 0.5 };

test('every example fits it', () => {
  const documents = readdirSync('examples', { recursive: true })
    .filter((name) => name.endsWith('norngate.yaml'))
    .flatMap((name) =>
      parseAllDocuments(readFileSync(join('examples', name), 'utf8'), { merge: true }),
    )
    .map((each) => each.toJS());
  expect(documents.length).toBeGreaterThan(5);
  for (const each of [...documents, ...configuration('http://127.0.0.1:1')])
    expect(validate(each) || validate.errors).toBe(true);
});

test.each([
  ['no spec', { ...document('Tenant', 't'), spec: undefined }],
  ['an empty spec', document('GateConfig', 'g', null)],
  ['one rate limit', document('Tenant', 't', { rateLimit: bucket })],
  ['a list of them', document('Tenant', 't', { rateLimit: [bucket] })],
  ['a list of paths', realm({}, { path: ['/a', '/b'] })],
  ['a host in capitals', realm({ hosts: ['API.test'] })],
  [
    'a hash in capitals',
    document('Principal', 'p', {
      tenant: 't',
      apiKeys: [`sha256:${hashOf('').slice(7).toUpperCase()}`],
    }),
  ],
  ['any attribute', document('Principal', 'p', { tenant: 't', attributes: { a: [{ b: null }] } })],
  [
    'a marker that YAML reads as a boolean',
    realm({}, { sandbox: { mode: 'dry-run', query: { dry: true } } }),
  ],
  ['one mapped action', realm({}, { actions: { POST: 'execute' } })],
  ['a condition that YAML reads as a boolean', rule({ when: true })],
  ['a sum that it reads as a number', rule({ limit: { sum: 1, max: 5, per: '1h30m' } })],
])('like the loader, it takes %s', (_name, source) => {
  expect(loaderFaults(source)).toEqual([]);
  expect(validate(source) || validate.errors).toBe(true);
});

test.each([
  ['/kind', document('Realms', 'r')],
  ['/apiVersion', { ...document('Tenant', 't'), apiVersion: 'v1' }],
  ['/metadata/name', document('Tenant', 'two words')],
  ['', { ...realm(), spec: undefined }],
  ['/spec', realm({ host: 'api.test' })],
  ['/spec', document('Principal', 'p', {})],
  ['/spec/hosts', realm({ hosts: [] })],
  ['/spec/routeTimeout', realm({ routeTimeout: 30 })],
  ['/spec/routeTimeout', realm({ routeTimeout: '30 seconds' })],
  ['/spec/credential/secret', realm({ credential: { secret: '/etc/token' } })],
  ['/spec/resources/0/actions', realm({}, { actions: { GET: 'write' } })],
  ['/spec/apiKeys/0', document('Principal', 'p', { tenant: 't', apiKeys: ['ng_the-key'] })],
  ['/spec/rules/0/effect', rule({ effect: 'permit' })],
  ['/spec/rules/0/approval/quorum', rule({ approval: { approvers: ['a'], quorum: 0 } })],
])('like the loader, it finds a fault at "%s"', (place, source) => {
  expect(loaderFaults(source)).not.toEqual([]);
  expect(validate(source)).toBe(false);
  expect(validate.errors[0].instancePath).toBe(place);
});
