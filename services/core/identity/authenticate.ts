import { Refusal } from '../problems/refusal.ts';
import type { RequestHeaders } from '../request/headers.ts';
import { apiKeyHash } from './api-key.ts';
import type { Caller } from './caller.ts';

const AUTHORIZATION = /^(?:bearer|token) +(.+)$/i;

/** Finds the caller by the hash of its key, so the time that it takes says nothing of any key. */
export function authenticate<C extends Caller>(
  headers: RequestHeaders,
  callerOfKeyHash: (hash: string) => C | undefined,
): C {
  const authorization = headers.get('authorization');
  const token = headers.get('token');
  const presented = authorization ?? token;
  if (presented === undefined) throw new Refusal('credential-missing');
  if (presented.includes(',') || (authorization !== undefined && token !== undefined)) {
    throw new Refusal('header-repeated');
  }
  const key = token ?? AUTHORIZATION.exec(presented)?.[1];
  const caller = key ? callerOfKeyHash(apiKeyHash(key)) : undefined;
  if (!caller) throw new Refusal('credential-invalid');
  return caller;
}
