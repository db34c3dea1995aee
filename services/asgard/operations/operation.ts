import { z } from 'zod';
import { hasAnyRole, type BUILT_IN_ROLES, type Caller } from '../../core/identity/caller.ts';
import type { Trail } from '../../core/ledger/record.ts';
import { Refusal } from '../../core/problems/refusal.ts';
import type { Asgard } from '../asgard.ts';
import { noInput, parseInput, type Route } from '../call.ts';

export interface Actor {
  readonly caller: Caller;
  /** For the records that the operation leaves. */
  readonly trail: Readonly<Trail>;
}

/** One thing that an operator can do. */
export interface Operation<Input = never, Result = unknown> {
  readonly id: string;
  readonly description: string;
  readonly safety: 'read_only' | 'mutating' | 'destructive';
  /** Any of them will do. */
  readonly roles: readonly (typeof BUILT_IN_ROLES)[number][];
  readonly maxInputBytes?: number;
  readonly input: z.ZodType;
  readonly run: (asgard: Asgard, input: Input, actor: Actor) => Promise<Result>;
}

export function defineOperation<Input, Result>(
  operation: Operation<Input, Result> & { readonly input: z.ZodType<Input> },
): Operation<Input, Result> {
  return operation;
}

export type ResultOf<O extends Operation> = Awaited<ReturnType<O['run']>>;

/** For what cannot be undone. */
export const approval = z.literal(true, 'confirm this with "approval": true');

/** The one place where an operation is authorised and its input checked. */
export function routeOf({ id, roles, input, maxInputBytes, run }: Operation): Route {
  return {
    action: id,
    method: 'post',
    path: `/api/v1/operations/${id}`,
    async serve(asgard, { caller, query, trail, readBody }) {
      if (!hasAnyRole(caller, roles)) throw new Refusal('role-missing');
      parseInput(noInput, query);
      return run(asgard, parseInput(input, await readBody(maxInputBytes)) as never, {
        caller,
        trail,
      });
    },
  };
}
