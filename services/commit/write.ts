import type { Admission } from '../core/envoy/admission.ts';
import type { Intent } from '../core/request/intent.ts';
import type { Capacity } from '../core/runtime/capacity.ts';
import type { GateCore } from '../core/runtime/core.ts';
import type { Presence } from '../core/runtime/presence.ts';

export interface Commit extends GateCore {
  readonly capacity: Capacity;
}

/** An admitted write on its way through G3 and G4. */
export interface Write extends Admission {
  readonly intent: Intent;
  readonly presence: Presence;
}
