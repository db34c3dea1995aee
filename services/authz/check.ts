import type { RouteClaim } from '../core/envoy/contract.ts';
import type { Strings } from '../core/envoy/grpc.ts';
import type { Svid } from '../core/identity/svid.ts';
import type { Tokens } from '../core/identity/tokens.ts';
import type { Floods } from '../core/ledger/floods.ts';
import type { Answer, Header } from '../core/request/answer.ts';
import type { GatedRequest } from '../core/request/intent.ts';
import type { Capacity } from '../core/runtime/capacity.ts';
import type { GateCore } from '../core/runtime/core.ts';
import type { Presence } from '../core/runtime/presence.ts';
import type { Backlog } from './backlog.ts';
import type { Holds } from './holds.ts';
import type { RateLimiter } from './rate-limiter.ts';
import type { Turnstile } from './turnstile.ts';

export interface Authz extends GateCore {
  readonly turnstile: Turnstile;
  readonly tokens: Tokens;
  readonly rateLimiter: RateLimiter;
  readonly holds: Holds;
  readonly backlog: Backlog;
  readonly floods: Floods;
  /** Room for requests that wait for a preview or a receipt. */
  readonly errands: Capacity;
}

/** Envoy's question. */
export interface Check {
  readonly request: Omit<GatedRequest, 'time'>;
  /** The client's certificate, which Envoy has verified. */
  readonly svid: Svid | undefined;
  /** With each repeat. */
  readonly headerCount: number;
  /** False if Envoy has more of the body than it showed. */
  readonly isWhole: boolean;
  /** When Envoy chose the route, in milliseconds since 1970. */
  readonly routedAt: number;
  readonly route: Partial<RouteClaim>;
  readonly presence: Presence;
}

export type Ruling =
  | /** Also for an answer that is no refusal: either way, Envoy forwards nothing. */ {
      readonly kind: 'answer';
      readonly answer: Answer;
    }
  | {
      readonly kind: 'forward-read';

      readonly setHeaders: readonly Header[];
      readonly removeHeaders: readonly string[];
      readonly answerHeaders: readonly Header[];
      readonly metadata: Strings | undefined;
    }
  | {
      readonly kind: 'admit-write';
      readonly metadata: Strings;
    };
