import { stringify } from 'yaml';
import { extension, socketAddress } from '../../services/cli/envoy/values.ts';
import { apiKeyHash } from '../../services/core/identity/api-key.ts';

export const SPIFFE_ID = 'spiffe://bench.example/agent';

/** Enough for 2,000 pending approvals. */
export const ASKERS = 40;
export const askerKey = (at: number): string => `asker-${at}`;

export interface Setup {
  readonly upstreamPort: number;
  readonly issuerUrl: string;
  readonly apiKey: string;
  readonly host?: string;
  /** How many further principals, each with a rule of its own. */
  readonly crowd?: number;
}

/** One realm, one rule with a condition, and a rate limit that is never reached. */
export function gateConfig({
  upstreamPort,
  issuerUrl,
  apiKey,
  host = 'bench',
  crowd = 0,
}: Setup): string {
  const others = Array.from({ length: crowd }, (_, at) => `other-${at}`);
  const askers = Array.from({ length: ASKERS }, (_, at) => askerKey(at));
  const specs = {
    GateConfig: {
      timeouts: { approval: '5m' },
      ingress: { rateLimit: { unit: 'principal', tokens: 1e9, refillPerSecond: 1e9 } },
    },
    Tenant: {},
    Principal: {
      tenant: 'bench',
      roles: ['agent'],
      apiKeys: [apiKeyHash(apiKey)],
      spiffeId: SPIFFE_ID,
    },
    Issuer: {
      url: issuerUrl,
      audience: 'bench',
      tenants: ['bench'],
      claims: { roles: 'groups' },
      roleMap: { agents: ['agent'] },
    },
    Realm: {
      hosts: [host],
      upstream: `http://127.0.0.1:${upstreamPort}`,
      credential: { prefix: 'Bearer ', secret: 'token' },
      resources: [
        { type: 'record', path: '/records/{id}' },
        { type: 'meshed', path: '/meshed/{id}', delivery: 'envoy' },
        { type: 'refund', path: '/refunds/{id}' },
        { type: 'app', path: '/apps/{id}', sandbox: { mode: 'dry-run', query: { dryRun: 'All' } } },
        {
          type: 'account',
          path: '/accounts/{id}',
          schema: { type: 'object' },
          sandbox: {
            mode: 'shadow',
            methods: ['POST'],
            mayChange: ['/note'],
            invariants: [{ name: 'solvent', expr: 'after.credit >= 0' }],
          },
        },
      ],
    },
    Policy: {
      rules: [
        { name: 'work', effect: 'allow', roles: ['agent'], when: 'principal.tenant == "bench"' },
        { name: 'ask', effect: 'allow', resources: ['refund'], approval: { approvers: ['agent'] } },
        ...others.map((name) => ({
          name,
          effect: 'allow',
          principals: [name],
          when: `resource.id != "${name}"`,
        })),
      ],
    },
  };
  const document = (kind: string, name: string, spec: object): string =>
    stringify({ apiVersion: 'norngate.io/v1', kind, metadata: { name }, spec });
  return [
    ...Object.entries(specs).map(([kind, spec]) => document(kind, 'bench', spec)),
    ...[...others, ...askers].map((name) =>
      document('Principal', name, { tenant: 'bench', apiKeys: [apiKeyHash(name)] }),
    ),
  ].join('---\n');
}

/** A second Envoy with one fixed answer, so that the upstream costs next to nothing. */
export function upstreamConfig(port: number, adminSocket: string): string {
  const answer = { status: 200, body: { inline_string: '{"id":"4471","credit":100,"note":""}' } };
  const manager = extension(
    'http',
    'filters.network.http_connection_manager.v3.HttpConnectionManager',
    {
      stat_prefix: 'upstream',
      http_filters: [
        // Without it Envoy answers before a long body has arrived, and then closes the connection.
        extension('buffer', 'filters.http.buffer.v3.Buffer', { max_request_bytes: 2 ** 21 }),
        extension('router', 'filters.http.router.v3.Router'),
      ],
      route_config: {
        virtual_hosts: [
          {
            name: 'all',
            domains: ['*'],
            routes: [{ match: { prefix: '/' }, direct_response: answer }],
          },
        ],
      },
    },
  );
  return stringify({
    admin: { address: { pipe: { path: adminSocket } } },
    static_resources: {
      listeners: [
        {
          address: socketAddress({ host: '127.0.0.1', port }),
          filter_chains: [{ filters: [manager] }],
        },
      ],
    },
  });
}
