import { z } from 'zod';
import type { Caller } from '../core/identity/caller.ts';
import type { Tokens } from '../core/identity/tokens.ts';
import type { SigningKey } from '../core/ledger/receipt.ts';
import type { Trail } from '../core/ledger/record.ts';
import { Refusal } from '../core/problems/refusal.ts';
import type { Core } from '../core/runtime/core.ts';
import type { Sequencer } from './ledger/sequencer.ts';

export interface Asgard extends Core {
  readonly sequencer: Sequencer;
  readonly signingKey: SigningKey;
  readonly adminKeyHash: string | undefined;
  readonly tokens: Tokens;
  /** The gates' secrets folder, where Asgard is told of it. */
  readonly secretsFolder: string | undefined;
}

export interface CallRequest {
  readonly caller: Caller;
  /** The path's `:id`, already in the form of one of our ids. */
  readonly id: string;
  readonly query: unknown;
  readonly trail: Readonly<Trail>;
  /** The JSON body. It is read only now, so a large one is never taken from a caller without the role. */
  readonly readBody: (maxBytes?: number) => Promise<unknown>;
}

/** One call of the control API. The caller is authenticated before, and the call recorded after. */
export interface Call {
  /** The `action` in its record. */
  readonly action: string;
  readonly method: 'get' | 'post';
  readonly path: string;
  readonly handle: (asgard: Asgard, request: CallRequest) => Promise<object>;
}

export function parseInput<T>(schema: z.ZodType<T>, input: unknown): T {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const faults = error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  );
  throw new Refusal('input-invalid', { detail: faults.join('; ').slice(0, 500) });
}

export const noInput = z.strictObject({});

export const pageInput = {
  limit: z.coerce.number().int().min(1).max(1000).default(50),
  cursor: z
    .string()
    .transform((cursor) =>
      Number(/^after:(\d{1,15})$/.exec(Buffer.from(cursor, 'base64url').toString())?.[1]),
    )
    .refine(Number.isInteger, 'pass a nextCursor as it was given')
    .optional(),
};

/** The cursor past the last item of a page, given the page and one item more. */
export function nextCursor(positions: readonly (number | string)[], limit: number): string | null {
  return positions.length > limit
    ? Buffer.from(`after:${positions[limit - 1]}`).toString('base64url')
    : null;
}
