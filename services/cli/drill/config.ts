import { stringify } from 'yaml';
import { apiKeyHash, newApiKey } from '../../core/identity/api-key.ts';
import type { StateFolder } from '../stack/state-folder.ts';
import { AGENT_SHARES, REALM_NAMES, REALMS, type Allowances, type RealmName } from './workload.ts';

export const TENANT = 'midgard';
export const APPROVER = 'sigrun';
export const LIMIT_RULE = 'payments';
export const ROUTE_TIMEOUT_MS = 2000;
/** Longer than any run, so that nothing leaves a running total and no key is forgotten. */
const WINDOW = '7d';

export type ApiKeys = Readonly<Record<string, string>>;

/** Writes the drill's configuration, whose waits are short so that many faults fit in a run. */
export function writeConfig(
  state: StateFolder,
  upstream: string,
  { limit, budget }: Allowances,
): { config: string; keys: ApiKeys } {
  const keys = Object.fromEntries(
    [...Object.keys(AGENT_SHARES), APPROVER].map((name) => [name, newApiKey()]),
  );
  const allow = (name: string, resources: string[], terms?: object): object => ({
    name,
    effect: 'allow',
    roles: ['agent'],
    resources,
    actions: ['write'],
    ...terms,
  });
  const documents = [
    document('GateConfig', 'drill', {
      timeouts: { approval: '1s', sandbox: '2s', arbitration: '500ms' },
    }),
    document('Tenant', TENANT, { approvalBudget: { units: budget, per: WINDOW } }),
    ...Object.entries(keys).map(([name, key]) =>
      document('Principal', name, {
        tenant: TENANT,
        roles: [name === APPROVER ? 'finance' : 'agent'],
        apiKeys: [apiKeyHash(key)],
      }),
    ),
    ...REALM_NAMES.map((name) => document('Realm', name, realm(name, upstream))),
    document('Policy', 'drill', {
      rules: [
        allow('work', ['order', 'seat', 'account']),
        allow(LIMIT_RULE, ['payment'], {
          limit: { sum: 'request.body.amount', max: limit, per: WINDOW },
        }),
        allow('refunds', ['refund'], { approval: { approvers: ['finance'], expiresIn: '5s' } }),
      ],
    }),
  ];
  return { config: state.write('drill/norngate.yaml', documents.join('---\n')), keys };
}

function realm(name: RealmName, upstream: string): object {
  const { delivery, honoursKeys } = REALMS[name];
  const sandbox = {
    mode: 'shadow',
    methods: ['POST'],
    invariants: [{ name: 'allowed', expr: 'after.fate != "forbidden"' }],
  };
  return {
    hosts: [name],
    upstream,
    routeTimeout: `${ROUTE_TIMEOUT_MS}ms`,
    delivery,
    idempotentFor: honoursKeys ? WINDOW : undefined,
    resources: [
      { type: 'order', path: `/${name}/order/{id}` },
      { type: 'seat', path: `/${name}/seat/{id}` },
      { type: 'account', path: `/${name}/account/{id}`, sandbox },
      { type: 'payment', path: `/${name}/payment` },
      { type: 'refund', path: `/${name}/refund` },
    ],
  };
}

function document(kind: string, name: string, spec: object): string {
  return stringify({ apiVersion: 'norngate.io/v1', kind, metadata: { name }, spec });
}
