import type { Admission } from '../core/envoy/admission.ts';
import type { Answer, Head } from '../core/request/answer.ts';
import type { Intent } from '../core/request/intent.ts';
import type { Capacity } from '../core/runtime/capacity.ts';
import type { GateCore } from '../core/runtime/core.ts';
import type { Presence } from '../core/runtime/presence.ts';
import type { Prepared } from '../core/upstream/outgoing.ts';
import type { Sent } from '../core/upstream/send.ts';

export interface Commit extends GateCore {
  readonly capacity: Capacity;
}

/** A whole answer, or the function that ends one which the caller has been getting as it came. */
export type Ending = Answer | (() => void);

/** `isCut` is for an answer that was too long to pass on. Its caller does not see an end. */
export interface Relayed {
  readonly end: () => void;
  readonly isCut?: true;
}

/** Passes an answer on under this head, all but its end. Gives nothing if the upstream broke off. */
export type Relay = (head: Head, onChunk: (chunk: Buffer) => void) => Promise<Relayed | undefined>;

export type Carried =
  | Exclude<Sent, { kind: 'too-large' }>
  /** Envoy has said nothing in time. If it is frozen, it may yet send the write. */
  | { readonly kind: 'stalled'; readonly timedOut: true }
  | { readonly kind: 'streaming'; readonly head: Head; readonly relay: Relay };

/** Takes a write to its upstream, at most once. It never throws. */
export type Carrier = (
  outgoing: Prepared & { readonly maySend: () => boolean },
  outcomeId?: string,
) => Promise<Carried>;

export interface Arrival extends Admission {
  readonly presence: Presence;
  readonly carry: Carrier;
}

/** An admitted write on its way through G3 and G4. */
export interface Write extends Arrival {
  readonly key: string;
  readonly intent: Intent;
  /** For one that is sent again: when its upstream may forget the key, on the `performance` clock. */
  readonly honouredUntil?: number;
}
