import type { Sandbox } from '../config/realm-schema.ts';
import type { Secrets } from '../config/secrets.ts';
import type { Json } from '../json/json.ts';
import { readStrictJson } from '../json/strict-json.ts';
import { RequestFacts, toCel } from '../policy/facts.ts';
import { Refusal } from '../problems/refusal.ts';
import { headerOf } from '../request/answer.ts';
import { requireInspectable } from '../request/body.ts';
import type { Intent } from '../request/intent.ts';
import { interruptible } from '../runtime/interrupt.ts';
import { outgoingHeaders } from '../upstream/headers.ts';
import { send } from '../upstream/send.ts';
import { applyToCopy, effectOf } from './shadow.ts';

const MAX_RESOURCE_BYTES = 1024 * 1024;

export interface Rehearsed {
  readonly before: Json;
  readonly after: Json;
  /** The resource's strong ETag, if it has one. */
  readonly etag: string | undefined;
}

interface Reading {
  readonly requestId: string;
  readonly secrets: Secrets;
  /** May refuse the state that was read, before the write is tried on it. */
  readonly onRead?: (before: Json) => void;
}

/** The part of G3 that needs no upstream. */
export function checkWrite(intent: Intent): void {
  const { schema, sandbox } = intent.resource;
  if (!schema && !sandbox) return;
  const body = intent.body();
  requireInspectable(body);
  const isBareDelete = intent.request.method === 'DELETE' && body.kind === 'none';
  if (schema && !isBareDelete) {
    if (body.kind !== 'json')
      throw schemaViolation('it is not JSON with "Content-Type: application/json"');
    if (!watched(intent, schema.loops, 0, () => schema.validate(body.rounded))) {
      const [error] = schema.validate.errors ?? [];
      throw schemaViolation(`${error?.instancePath || 'it'} ${error?.message}`);
    }
  }
  if (sandbox) effectOf(intent, sandbox);
}

function watched<T>(
  { caller, request }: Intent,
  loops: boolean,
  stateBytes: number,
  work: () => T,
): T {
  const inputBytes = request.body.length + stateBytes;
  return interruptible(
    { principal: caller.name, inputBytes, loops, whenLate: 'rehearsal-timeout' },
    work,
  );
}

function schemaViolation(fault: string): Refusal {
  const detail = `The body does not fit the resource's schema: ${fault.slice(0, 300)}. Correct it.`;
  return new Refusal('schema-violation', { detail });
}

export function rehearsalTimeoutMs({ snapshot, realm }: Intent): number {
  return Math.min(snapshot.timeouts.sandbox, realm.routeTimeout);
}

/** Reads the resource and applies the write to a copy. The read must have been recorded already. */
export async function rehearse(
  intent: Intent,
  sandbox: Sandbox,
  reading: Reading,
): Promise<Rehearsed> {
  const { before, etag, bytes } = await readResource(intent, reading);
  reading.onRead?.(before);
  const after = applyToCopy(before, effectOf(intent, sandbox), sandbox);
  if (sandbox.invariants.length > 0) {
    const loops = sandbox.invariants.some(({ expr }) => expr.loops);
    watched(intent, loops, bytes, () => checkInvariants(intent, sandbox, before, after));
  }
  return { before, after, etag };
}

async function readResource(
  intent: Intent,
  { requestId, secrets }: Reading,
): Promise<Omit<Rehearsed, 'after'> & { bytes: number }> {
  const { realm, request } = intent;
  // Without the caller's conditional headers, which could turn the read into a 304 or a part.
  const headers = outgoingHeaders(
    intent,
    requestId,
    secrets,
    (name) => name === 'user-agent' || realm.forwardHeaders.includes(name),
  );
  const sent = await send({
    origin: realm.upstream,
    method: 'GET',
    target: request.target,
    headers: headers.set('accept', 'application/json').set('accept-encoding', 'identity'),
    timeoutMs: rehearsalTimeoutMs(intent),
    maxAnswerBytes: MAX_RESOURCE_BYTES,
  });
  if (sent.kind !== 'answered') {
    throw new Refusal(
      sent.kind !== 'too-large' && sent.timedOut ? 'rehearsal-timeout' : 'rehearsal-failed',
    );
  }
  const { answer } = sent;
  if (answer.status === 404) return { before: null, etag: undefined, bytes: 0 };
  if (answer.status !== 200) throw new Refusal('rehearsal-failed');
  const etag = headerOf(answer, 'etag');
  try {
    return {
      before: readStrictJson(answer.body).value,
      etag: etag?.startsWith('"') ? etag : undefined,
      bytes: answer.body.length,
    };
  } catch {
    throw new Refusal('rehearsal-failed');
  }
}

function checkInvariants(intent: Intent, { invariants }: Sandbox, before: Json, after: Json): void {
  const facts = new RequestFacts(intent);
  const states = { before: toCel(before), after: toCel(after) };
  for (const { name, expr } of invariants) {
    const variables = { ...facts.for(expr), ...states };
    let holds: boolean;
    try {
      holds = expr.evaluate(variables);
    } catch {
      // Not told apart from false: the error would say what the stored resource lacks.
      holds = false;
    }
    if (!holds) {
      throw new Refusal('invariant-broken', {
        detail: `The write would break the invariant '${name}'. Change the request.`,
      });
    }
  }
}
