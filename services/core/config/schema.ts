import { z } from 'zod';
import { API_KEY_HASH } from '../identity/api-key.ts';
import { BUILT_IN_ROLES } from '../identity/caller.ts';
import { compileCondition, compileInvariant, compileSum } from '../policy/condition.ts';
import { CREDENTIAL_HEADERS, isReservedHeader, ORDINARY_HEADERS } from '../request/headers.ts';
import { parseTemplate } from '../request/routes.ts';
import { suggestion } from './suggestion.ts';
import {
  compiled,
  duration,
  headerName,
  jsonSchema,
  listOf,
  name,
  oneOrMore,
  pattern,
  pointer,
  subnet,
  upstreamOrigin,
} from './values.ts';

export const MAX_BODY_BYTES = 16 * 1024 * 1024;
export const WRITE_METHODS = ['POST', 'PUT', 'PATCH', 'DELETE'] as const;
const ACTIONS = ['read', 'write', 'delete', 'execute'] as const;

/** An object that takes only its own fields. `planned` are those that do not work yet. */
function fields<Shape extends z.ZodRawShape>(
  shape: Shape,
  planned: readonly string[] = [],
): z.ZodObject<Shape, z.core.$strict> {
  const describe = (key: string): string =>
    planned.includes(key)
      ? `"${key}" is not supported yet. Remove it`
      : `unknown field "${key}". ${suggestion(key, Object.keys(shape))}`;
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? issue.keys.map(describe).join('\n') : undefined,
  });
}

/** One of the values that work. `planned` is one that does not yet. */
function choice<const Values extends readonly string[]>(
  values: Values,
  planned?: string,
): z.ZodType<Values[number]> {
  return z.enum(values, {
    error: ({ input }) => {
      if (typeof input !== 'string') return undefined;
      if (input === planned) return `"${input}" is not supported yet. Use ${values.join(' or ')}`;
      return `unknown value "${input}". ${suggestion(input, values)}`;
    },
  });
}

const role = compiled(
  z.string().regex(/^[!-~]{1,128}$/, 'use up to 128 ASCII characters, without spaces'),
  (text) => {
    if (!text.startsWith('norngate:') || BUILT_IN_ROLES.some((known) => known === text))
      return text;
    throw new Error(`unknown role "${text}". ${suggestion(text, BUILT_IN_ROLES)}`);
  },
);

// YAML reads `true` and `1` as a boolean and a number, but they are CEL too.
const expression = z.preprocess(
  (value) => (typeof value === 'boolean' || typeof value === 'number' ? String(value) : value),
  z.string(),
);
const condition = compiled(expression, compileCondition);

// Envoy waits for the commit gate for at most an hour, which must cover three of these.
const timeout = duration('15m');
const window = duration('366d');

const rateLimits = oneOrMore(
  fields({
    unit: choice(['principal', 'tenant']),
    tokens: z.int().positive(),
    refillPerSecond: z.number().min(0.000001),
  }),
);

const gateConfig = fields({
  timeouts: fields({
    ingress: timeout.prefault('5s'),
    policy: timeout.prefault('10s'),
    approval: timeout.prefault('30s'),
    sandbox: timeout.prefault('60s'),
    arbitration: timeout.prefault('10s'),
  }).prefault({}),
  ingress: fields({
    rateLimit: rateLimits.optional(),
    allowlist: listOf(subnet).optional(),
    maxBodyBytes: z
      .int()
      .min(1)
      .max(MAX_BODY_BYTES)
      .default(1024 * 1024),
  }).prefault({}),
});

const tenant = fields(
  {
    approvalBudget: fields({ units: z.int().min(0), per: window }).optional(),
    rateLimit: rateLimits.optional(),
  },
  ['notify'],
);

const principal = fields(
  {
    tenant: name,
    roles: z.array(role).default([]),
    attributes: z.record(z.string(), z.json()).default({}),
    spiffeId: z
      .string()
      .regex(/^spiffe:\/\/[a-z0-9._-]+(\/[\w.-]+)+$/, 'write spiffe://trust-domain/path')
      .optional(),
    apiKeys: z
      .array(
        z
          .string()
          .toLowerCase()
          .regex(
            API_KEY_HASH,
            'write the sha256:<hex> that "norngate apikey new" prints, never the key',
          ),
      )
      .default([]),
  },
  ['oidc'],
);

const issuer = fields(
  {
    url: z
      .url()
      .regex(
        /^(https:\/\/|http:\/\/(localhost|127(\.\d+){3}|\[::1\])([:/]|$))/,
        'use HTTPS, except on loopback',
      ),
    audience: z.string().min(1),
    tenants: listOf(name),
    claims: fields({ tenant: z.string().optional(), roles: z.string().optional() }).optional(),
    roleMap: z.record(z.string(), z.array(role)).default({}),
  },
  ['console'],
);

const sandbox = fields(
  {
    mode: choice(['shadow'], 'dry-run'),
    methods: listOf(choice(WRITE_METHODS)).default(['PUT', 'PATCH', 'DELETE']),
    mayChange: z.array(pointer).optional(),
    ignore: z.array(pointer).default([]),
    invariants: z.array(fields({ name, expr: compiled(expression, compileInvariant) })).default([]),
    precondition: choice(['etag', 'none']).default('etag'),
  },
  ['query', 'headers', 'upstream'],
);

const delivery = choice(['gate'], 'envoy').optional();

const resource = fields(
  {
    type: name,
    path: oneOrMore(compiled(z.string(), parseTemplate)),
    params: z.record(z.string(), pattern).default({}),
    query: z.array(z.string()).default([]),
    actions: z
      .partialRecord(z.enum(WRITE_METHODS), choice(['write', 'delete', 'execute']))
      .default({}),
    sensitivity: z.string().default(''),
    schema: jsonSchema.optional(),
    sandbox: sandbox.optional(),
    delivery,
  },
  [
    'idempotentFor',
    'id',
    'encodedSlashes',
    'caseInsensitive',
    'safe',
    'stream',
    'subject',
    'redact',
    'pseudonymize',
  ],
);

const host = z
  .string()
  .toLowerCase()
  .regex(
    /^([a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])$/,
    'write a host name without a scheme, port or wildcard',
  );

const realm = fields(
  {
    hosts: listOf(host),
    tenants: listOf(name).optional(),
    upstream: upstreamOrigin,
    routeTimeout: timeout.prefault('30s'),
    credential: fields({
      header: headerName
        .refine(
          (header) => !isReservedHeader(header) && !ORDINARY_HEADERS.has(header),
          'this header cannot carry a credential',
        )
        .default('authorization'),
      prefix: z
        .string()
        .regex(/^[ -~]*$/, 'use printable ASCII')
        .default(''),
      secret: z
        .string()
        .regex(/^\w[\w.-]*$/, 'name a file in the secrets folder, not a value or a path'),
    }).optional(),
    forwardHeaders: z
      .array(
        headerName.refine(
          (header) => !isReservedHeader(header) && !CREDENTIAL_HEADERS.has(header),
          'this header is never forwarded',
        ),
      )
      .default([]),
    delivery,
    resources: z.array(resource),
  },
  ['idempotentFor', 'tls', 'keyless', 'errors', 'rewriteLinks', 'protocol'],
);

const rule = fields({
  name,
  effect: choice(['allow', 'deny']),
  roles: listOf(role).optional(),
  principals: listOf(name).optional(),
  tenants: listOf(name).optional(),
  realms: listOf(name).optional(),
  resources: listOf(name).optional(),
  actions: listOf(choice(ACTIONS)).optional(),
  when: condition.optional(),
  message: z.string().min(1).max(1000).optional(),
  approval: fields({
    approvers: listOf(role),
    quorum: z.int().min(1).max(100).default(1),
    expiresIn: duration('30d').prefault('1h'),
    standing: condition.optional(),
  }).optional(),
  limit: fields({
    sum: compiled(expression, compileSum).optional(),
    max: z.number().min(0),
    per: window,
    by: choice(['principal', 'tenant']).default('principal'),
  }).optional(),
});

export const SPECS = {
  GateConfig: gateConfig,
  Tenant: tenant,
  Principal: principal,
  Issuer: issuer,
  Realm: realm,
  Policy: fields({ rules: z.array(rule) }),
};

export type Kind = keyof typeof SPECS;
export type Spec<K extends Kind> = z.output<(typeof SPECS)[K]>;

export const envelope = fields({
  apiVersion: choice(['norngate.io/v1']),
  kind: choice(Object.keys(SPECS) as Kind[]),
  metadata: fields({ name }),
  spec: z.unknown().optional(),
});

export type Action = (typeof ACTIONS)[number];
export type RateLimit = z.output<typeof rateLimits>[number];
export type ResourceSpec = z.output<typeof resource>;
export type Sandbox = z.output<typeof sandbox>;
export type Rule = z.output<typeof rule>;
