import type { Caller } from '../../core/identity/caller.ts';
import { sha256Hex } from '../../core/runtime/digest.ts';
import type { Identified } from '../door.ts';
import type { Actor } from './wire.ts';

/** A verified caller, as the machine interface knows it. */
export interface Operator {
  readonly caller: Caller;
  readonly actor: Actor;
  /** The same for each of this actor's calls and for nobody else's. It owns what the actor starts. */
  readonly key: string;
  readonly hasBearer: boolean;
  /** When its credential expires, in milliseconds since 1970. */
  readonly expiresAt: number;
}

export function operatorOf({ caller, svid }: Identified): Operator {
  const { iss, sub, exp } = JSON.parse(caller.claims) as {
    iss?: string;
    sub?: string;
    exp?: number;
  };
  const [issuer, subject] = [iss ?? 'norngate', sub ?? caller.name];
  const method = svid ? 'svid' : iss === undefined ? 'api-key' : 'oidc';
  return {
    caller,
    actor: { mode: 'authenticated', issuer, subject, authentication_methods: [method] },
    key: sha256Hex(JSON.stringify([caller.tenant, caller.name, issuer, subject])),
    hasBearer: !svid,
    expiresAt: svid?.expiresAt ?? (exp ?? Infinity) * 1000,
  };
}
