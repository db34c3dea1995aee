import { z } from 'zod';
import { choice, fields, secretName, timeout, window } from './fields.ts';
import { issuer, principal } from './identity-schema.ts';
import { realm } from './realm-schema.ts';
import { rule } from './rule-schema.ts';
import { listOf, name, oneOrMore, subnet, webUrl } from './values.ts';

export const MAX_BODY_BYTES = 16 * 1024 * 1024;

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

const tenant = fields({
  approvalBudget: fields({ units: z.int().min(0), per: window }).optional(),
  rateLimit: rateLimits.optional(),
  notify: z
    .array(fields({ url: webUrl, secret: secretName }))
    .max(16)
    .default([]),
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

export type RateLimit = z.output<typeof rateLimits>[number];
