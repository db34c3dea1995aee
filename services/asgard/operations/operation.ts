import { z } from 'zod';
import type { BUILT_IN_ROLES, Caller } from '../../core/identity/caller.ts';
import type { Trail } from '../../core/ledger/record.ts';
import type { Asgard } from '../asgard.ts';
import { V1, type Actor, type Descriptor, type Progress, type Safety } from '../machine/wire.ts';

export interface Invocation {
  readonly caller: Caller;
  readonly actor: Actor;
  /** For the records that the operation leaves. */
  readonly trail: Readonly<Trail>;
  /** Call it often in long work. It throws once the execution has been ended from outside. */
  readonly report: (progress: Progress) => Promise<void>;
}

/** One thing that an operator can do, by HTTP, on the command line and through MCP alike. */
export interface Operation<Input = never, Result = unknown> {
  readonly id: string;
  readonly description: string;
  readonly safety: Safety;
  /** Any of them will do. */
  readonly roles: readonly (typeof BUILT_IN_ROLES)[number][];
  readonly maxInputBytes?: number;
  /** A field that is named as a selector of the context is held to that. No message may quote input. */
  readonly input: z.ZodObject;
  /** Its result is stored for up to a day, so it must hold no payload and no secret. */
  readonly run: (asgard: Asgard, input: Input, invocation: Invocation) => Result | Promise<Result>;
}

export function defineOperation<Schema extends z.ZodObject, Result>(
  operation: Operation<z.output<Schema>, Result> & { readonly input: Schema },
): Operation<z.output<Schema>, Result> {
  return operation;
}

export type ResultOf<O extends Operation> = Awaited<ReturnType<O['run']>>;

/** Those who may read at least their own tenant. */
export const READERS = [
  'norngate:viewer',
  'norngate:editor',
  'norngate:auditor',
  'norngate:admin',
] as const;

/** For what cannot be undone. */
export const approval = z.literal(true).describe('Consent, as this cannot be undone');
export const application = z.string().min(1).optional().describe('Only this realm');
export const target = z.string().optional().describe("The installation's target");

export function needsApproval({ input }: Operation): boolean {
  return input.shape.approval === approval;
}

export function describe(operation: Operation): Descriptor {
  const { id, description, safety } = operation;
  return {
    ...V1,
    id,
    description,
    safety,
    confirmation_required: needsApproval(operation),
    // Roles decide. The gates' rules are for agents' requests, and are never asked here.
    policy_required: false,
    // Some models' APIs take no dot in the name of a tool.
    mcp_tool: id.replaceAll('.', '_'),
  };
}

export function inputSchemaOf({ input }: Operation): z.core.JSONSchema.ObjectSchema {
  return z.toJSONSchema(input, { io: 'input' }) as z.core.JSONSchema.ObjectSchema;
}
