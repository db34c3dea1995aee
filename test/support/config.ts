import { createHash } from 'node:crypto';
import { stringify } from 'yaml';

export const UPSTREAM_TOKEN = 'upstream-token-7f3a';

export const keyOf = (name) => `key-of-${name}`;
export const hashOf = (key) => `sha256:${createHash('sha256').update(key).digest('hex')}`;

export function document(kind, name, spec = {}) {
  return { apiVersion: 'norngate.io/v1', kind, metadata: { name }, spec };
}

export function principal(name, roles, spec = {}) {
  return document('Principal', name, {
    tenant: 'acme',
    roles,
    apiKeys: [hashOf(keyOf(name))],
    ...spec,
  });
}

export function toYaml(documents) {
  return documents.map((each) => stringify(each)).join('---\n');
}

/** One tenant, the agent huginn and the approver sigrun, around whatever a test file adds. */
export function configuration(
  upstreamUrl,
  { gate = {}, tenant, realm, resources = [], rules = [], more = [] } = {},
) {
  return [
    document('GateConfig', 'default', gate),
    document('Tenant', 'acme', tenant),
    principal('huginn', ['agent']),
    principal('sigrun', ['finance', 'norngate:viewer']),
    document('Realm', 'midgard', {
      hosts: ['127.0.0.1', 'app.example'],
      tenants: ['acme'],
      upstream: upstreamUrl,
      credential: { prefix: 'Bearer ', secret: 'token' },
      resources: [
        { type: 'record', path: '/records/{id}', query: ['notify'] },
        { type: 'refund', path: '/refunds' },
        { type: 'model', path: '/models/{id}' },
        ...resources,
      ],
      ...realm,
    }),
    document('Policy', 'tests', {
      rules: [
        { name: 'records', effect: 'allow', roles: ['agent'], resources: ['record'] },
        ...rules,
      ],
    }),
    ...more,
  ];
}

export const allow = (type, more = {}) => ({
  name: type,
  effect: 'allow',
  resources: [type],
  ...more,
});
