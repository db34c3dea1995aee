import { z } from 'zod';
import { compileCondition, compileSum } from '../policy/condition.ts';
import { ACTIONS } from '../request/actions.ts';
import { choice, expression, fields, role, window } from './fields.ts';
import { compiled, duration, listOf, name } from './values.ts';

const condition = compiled(expression, compileCondition);

export const rule = fields({
  name,
  effect: choice(['allow', 'deny']),
  roles: listOf(role).optional(),
  principals: listOf(
    z.string().regex(/^[!-~]+$/, 'write a principal as records name it'),
  ).optional(),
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

export type Rule = z.output<typeof rule>;
