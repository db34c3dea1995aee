// The stack that the files here share out among their cases.
import { beforeAll } from '@jest/globals';
import { allow, configuration, document, principal } from '../support/config.ts';
import { startIssuer } from '../support/issuer.ts';
import { startStack } from '../support/stack.ts';

export const SPIFFE_ID = 'spiffe://acme.test/operator';

/** Its members are there once the tests run. */
export function world({ replicas } = {}) {
  const made = {};
  beforeAll(async () => {
    const issuer = await startIssuer();
    const parts = {
      resources: [
        { type: 'person', path: '/people/{id}', pseudonymize: true },
        { type: 'draft', path: '/drafts/{id}', sandbox: { mode: 'shadow', precondition: 'none' } },
      ],
      rules: [
        allow('refund', { approval: { approvers: ['finance'] } }),
        allow('draft'),
        { name: 'only-for-other', effect: 'allow', tenants: ['other'] },
      ],
      realm: { tenants: ['acme'] },
      more: [
        document('Tenant', 'other'),
        document('Realm', 'utgard', {
          hosts: ['other.example'],
          tenants: ['other'],
          upstream: issuer.url,
          resources: [{ type: 'record', path: '/records/{id}' }],
        }),
        document('Issuer', 'corp', {
          url: issuer.url,
          audience: 'norngate',
          tenants: ['acme'],
          claims: { roles: 'groups' },
          roleMap: { viewers: ['norngate:viewer'], agents: ['agent'] },
        }),
        principal('muninn', ['agent']),
        principal('viewer', ['norngate:viewer'], { spiffeId: SPIFFE_ID }),
        principal('editor', ['norngate:editor']),
        principal('odin', ['norngate:admin']),
        principal('loki', ['norngate:editor'], { tenant: 'other' }),
      ],
    };
    const stack = await startStack({ replicas, ...parts });
    const documents = (...rules) =>
      configuration(stack.upstream.url, { ...parts, rules: [...parts.rules, ...rules] });
    Object.assign(made, { stack, issuer, documents, ...stack.machine });
  });
  return made;
}
