import type { Trail } from '../../core/ledger/record.ts';
import type { Machine } from './machine.ts';
import type { Operator } from './operator.ts';
import type { Send } from './outlet.ts';

export const MAX_BODY_BYTES = 1024 * 1024;

/** A call whose operator is verified. */
export interface MachineCall {
  readonly operator: Operator;
  /** The path's placeholder, already in the form of its kind of id. */
  readonly id: string;
  readonly trail: Trail;
  readonly header: (name: string) => string | undefined;
  readonly readBody: (maxBytes?: number) => Promise<{ json: unknown; bytes: number }>;
  /** Records the call as allowed, ahead of its effect. Otherwise that is done before the answer. */
  readonly record: () => Promise<void>;
  /** Takes room for a stream. The signal aborts when the stream must end, or has. */
  readonly observe: (deadline?: number) => AbortSignal;
}

export type Reply = { readonly headers?: Readonly<Record<string, string>> } & (
  | { readonly status: number; readonly json?: object }
  | { readonly stream: (send: Send) => Promise<void> }
);

/** One endpoint. It makes both the route and its entry in discovery. */
export interface Binding {
  readonly name: string;
  readonly method: 'get' | 'post' | 'delete';
  readonly path: string;
  readonly protocol?: 'sse' | 'text';
  /** The `action` in its record. */
  readonly action: string;
  readonly serve: (machine: Machine, call: MachineCall) => Reply | Promise<Reply>;
}
