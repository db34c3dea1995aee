import { z } from 'zod';
import { API_KEY_HASH } from '../identity/api-key.ts';
import { SPIFFE_ID } from '../identity/svid.ts';
import { fields, role } from './fields.ts';
import { listOf, name, oneOrMore, privateUrl } from './values.ts';

export const principal = fields({
  tenant: name,
  roles: z.array(role).default([]),
  attributes: z.record(z.string(), z.json()).default({}),
  spiffeId: z.string().regex(SPIFFE_ID, 'write spiffe://trust-domain/path').optional(),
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
  oidc: fields({
    issuer: z.string(),
    subject: z.string('write the subject as text, in quotes if it is a number').min(1),
  }).optional(),
});

export const issuer = fields({
  url: privateUrl.refine((url) => !/[?#]/.test(url), "an issuer's URL has no query or fragment"),
  audience: oneOrMore(z.string().min(1)),
  tenants: listOf(name),
  claims: fields({
    tenant: z.string().min(1).optional(),
    roles: z.string().min(1).optional(),
  }).default({}),
  roleMap: z.record(z.string(), z.array(role)).default({}),
  console: fields({
    clientId: z.string().min(1),
    scopes: z
      .array(z.string().regex(/^[!#-[\]-~]+$/, 'write one scope, without spaces or quotes'))
      .min(1)
      .default(['openid']),
  }).optional(),
});
