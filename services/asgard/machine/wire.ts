// The records of the machine interface. They are closed, and leave out what is unset.
import { z } from 'zod';

export const V1 = { contract_version: 'v1' } as const;

const selector = z.string().max(4096);

export const contextSchema = z.strictObject({
  environment: selector.min(1),
  application: selector.optional(),
  target: selector.optional(),
  workspace: selector.optional(),
  resource: selector.optional(),
});

export type Context = z.output<typeof contextSchema>;
export type Safety = 'read_only' | 'mutating' | 'destructive';

export interface Actor {
  readonly mode: 'authenticated';
  readonly issuer: string;
  readonly subject: string;
  readonly authentication_methods: readonly string[];
}

export interface Descriptor {
  readonly contract_version: 'v1';
  readonly id: string;
  readonly description: string;
  readonly safety: Safety;
  readonly confirmation_required: boolean;
  readonly policy_required: boolean;
  readonly mcp_tool: string;
}

export interface Discovery {
  readonly contract_version: 'v1';
  readonly execution_version: 'v1';
  readonly operations: readonly Descriptor[];
  readonly capabilities: readonly string[];
  readonly http: Readonly<Record<string, { href: string; method: string; protocol?: string }>>;
}

export interface WireError {
  readonly code: string;
  readonly cause: string;
  readonly message: string;
  readonly retryable?: true;
  readonly details?: object;
}

export interface Progress {
  readonly stage: string;
  readonly current?: number;
  readonly total?: number;
}

export type Ending =
  | { readonly state: 'succeeded'; readonly result: unknown }
  | { readonly state: 'failed' | 'cancelled'; readonly error: WireError };

interface OfExecution {
  readonly contract_version: 'v1';
  readonly execution_id: string;
  readonly operation_id: string;
  readonly actor: Actor;
  readonly context: Context;
  readonly state: 'running' | Ending['state'];
  readonly progress?: Progress;
  readonly result?: unknown;
  readonly error?: WireError;
}

export interface Execution extends OfExecution {
  readonly started_at: string;
  readonly finished_at?: string;
}

export interface ExecutionEvent extends OfExecution {
  readonly sequence: number;
  readonly occurred_at: string;
  readonly kind: `operation.${'started' | 'progress' | Ending['state']}`;
}
