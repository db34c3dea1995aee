// What the control API and the machine interface both do with a call.
import type { TLSSocket } from 'node:tls';
import { promisify } from 'node:util';
import express, { type Request, type Response } from 'express';
import { authenticate, bearerOf } from '../core/identity/authenticate.ts';
import type { Caller } from '../core/identity/caller.ts';
import type { Svid } from '../core/identity/svid.ts';
import { readStrictJson } from '../core/json/strict-json.ts';
import { newEntry, type Trail } from '../core/ledger/record.ts';
import { Refusal } from '../core/problems/refusal.ts';
import type { Header } from '../core/request/answer.ts';
import { verifiedPeer } from '../core/runtime/tls-files.ts';
import { ADMINISTRATOR, isAdmin } from './access.ts';
import type { Asgard } from './asgard.ts';

export interface Identified {
  readonly caller: Caller;
  /** Absent if it came with a bearer. */
  readonly svid?: Svid;
}

/** Authenticates, and names the caller in the trail. */
export async function identify(
  asgard: Asgard,
  request: Request,
  trail: Trail,
): Promise<Identified> {
  const headers = new Map(
    Object.entries(request.headersDistinct).map(([name, values = []]): Header => [
      name,
      values.join(','),
    ]),
  );
  const bearer = bearerOf(headers);
  // A browser presents its certificate by itself, whichever page asks.
  const isBrowser = headers.has('origin') || headers.has('sec-fetch-site');
  const svid = bearer || isBrowser ? undefined : verifiedPeer(request.socket as TLSSocket);
  // The admin token needs no snapshot, so it can replace one that is unreadable.
  const caller =
    bearer && bearer.hash === asgard.adminKeyHash
      ? ADMINISTRATOR
      : await authenticate(asgard.snapshots.current.directory, asgard.tokens, bearer, svid);
  trail.tenant = caller.tenant;
  trail.principal = caller.name;
  if (isLockedOut(asgard, caller)) throw new Refusal('principal-suspended');
  return { caller, svid };
}

export function isLockedOut({ suspensions }: Asgard, caller: Caller): boolean {
  const suspension = suspensions.byPrincipal.get(caller.name);
  return suspension !== undefined && (suspension.isByAdmin || !isAdmin(caller));
}

export async function readJsonBody(
  request: Request,
  response: Response,
  maxBytes: number,
  maxDepth?: number,
): Promise<{ json: unknown; bytes: number }> {
  try {
    const read = express.raw({ type: () => true, limit: maxBytes, inflate: false });
    await promisify(read)(request, response);
    const body = (request.body as Buffer | undefined) ?? Buffer.alloc(0);
    return { json: readStrictJson(body, maxDepth).rounded, bytes: body.length };
  } catch (error) {
    throw new Refusal(
      (error as { status?: number }).status === 413 ? 'body-too-large' : 'body-invalid',
    );
  }
}

/** With a `reason` the call was refused. */
export async function recordCall(
  { floods }: Asgard,
  trail: Readonly<Trail>,
  reason: string | null,
): Promise<void> {
  if (reason === 'database-unavailable') return;
  const decision = reason ? 'deny' : 'allow';
  await floods.record(newEntry(trail, { kind: 'control', gate: null, decision, reason }));
}
