import type { z } from 'zod';
import { Fault } from './faults.ts';

const MAX_FAULTS_NAMED = 5;

/** Its refusal names only the schema's own fields: a credential may be pasted anywhere. */
export function parseStrictly<T>(schema: z.ZodType<T>, input: unknown): T {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  // Below the first step, a path may hold the keys of a map.
  const faults = error.issues.map(({ code, path: [field], message }) => {
    const fault = code === 'unrecognized_keys' ? 'there is an unknown field' : message;
    return field === undefined ? fault : `${String(field)}: ${fault}`;
  });
  const named = [...new Set(faults)].slice(0, MAX_FAULTS_NAMED);
  throw new Fault('input_invalid', { message: `Correct the input: ${named.join('; ')}.` });
}
