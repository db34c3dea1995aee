// The pieces that the schemas of all kinds are made of.
import { z } from 'zod';
import { BUILT_IN_ROLES } from '../identity/caller.ts';
import { suggestion } from './suggestion.ts';
import { compiled, duration } from './values.ts';

/** An object that takes only its own fields. */
export function fields<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<Shape, z.core.$strict> {
  const describe = (key: string): string =>
    `unknown field "${key}". ${suggestion(key, Object.keys(shape))}`;
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? issue.keys.map(describe).join('\n') : undefined,
  });
}

export function choice<const Values extends readonly string[]>(
  values: Values,
): z.ZodType<Values[number]> {
  return z.enum(values, {
    error: ({ input }) => {
      if (typeof input !== 'string') return undefined;
      return `unknown value "${input}". ${suggestion(input, values)}`;
    },
  });
}

export const role = compiled(
  z.string().regex(/^[!-~]{1,128}$/, 'use up to 128 ASCII characters, without spaces'),
  (text) => {
    if (!text.startsWith('norngate:') || BUILT_IN_ROLES.some((known) => known === text))
      return text;
    throw new Error(`unknown role "${text}". ${suggestion(text, BUILT_IN_ROLES)}`);
  },
);

// YAML reads `true` and `1` as a boolean and a number, but they are CEL too.
export const expression = z.preprocess(
  (value) => (typeof value === 'boolean' || typeof value === 'number' ? String(value) : value),
  z.string(),
);

// Envoy waits for the commit gate for at most an hour, which must cover three of these.
export const timeout = duration('15m');
export const window = duration('366d');

export const secretName = z
  .string()
  .regex(/^\w[\w.-]*$/, 'name a file in the secrets folder, not a value or a path');
