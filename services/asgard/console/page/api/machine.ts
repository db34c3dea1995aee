// The machine interface. Only discovery's own address is known beforehand.
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { BASE_PATH, ENVIRONMENT_HEADER } from '../../../machine/addresses.ts';
import type { Discovery, Execution, ExecutionEvent, Progress } from '../../../machine/wire.ts';
import type { Operation, ResultOf } from '../../../operations/operation.ts';
import type { operatorIdentity } from '../../../operations/operator-identity.ts';
import { currentSession, type Session } from '../session.ts';
import { Refused, send, type Sent } from './http.ts';

/** A stream ends after 5 minutes, and an execution after 30. */
const MAX_ATTACHMENTS = 7;

export async function openSession(token: string): Promise<Session> {
  const response = await send(`${BASE_PATH}/discovery`, { token });
  const discovery = (await response.json()) as Discovery;
  const known = { token, discovery, environment: response.headers.get(ENVIRONMENT_HEADER) ?? '' };
  try {
    const identity = await operate<typeof operatorIdentity>('operator.identity', {}, { as: known });
    return { ...known, identity };
  } catch (error) {
    if (error instanceof Refused && error.reason === 'tenant-permission-denied') return known;
    throw error;
  }
}

export function sendTo(
  binding: string,
  { id = '', as = currentSession(), ...sent }: Sent & { id?: string; as?: Session },
): Promise<Response> {
  const { href, method, protocol } = as.discovery.http[binding] ?? {};
  if (!href) throw new Error(`This Asgard does not offer "${binding}".`);
  const path = href.replace(/\{\w+\}/, encodeURIComponent(id));
  return send(path, { ...sent, method, token: as.token, isStream: protocol !== undefined });
}

export async function* chunksOf<Chunk>(stream: ReadableStream<Chunk>): AsyncGenerator<Chunk> {
  const reader = stream.getReader();
  for (let read; !(read = await reader.read()).done;) yield read.value;
}

export function textOf({ body }: Response): ReadableStream<string> {
  return (body ?? new Blob().stream()).pipeThrough(new TextDecoderStream());
}

export async function* eventsOf<Event>(response: Response): AsyncGenerator<Event> {
  for await (const { data } of chunksOf(
    textOf(response).pipeThrough(new EventSourceParserStream()),
  ))
    yield JSON.parse(data) as Event;
}

export interface Watching {
  readonly onProgress?: (progress: Progress) => void;
  readonly signal?: AbortSignal;
  readonly as?: Session;
}

/** Submits once, whatever happens, and follows the execution to its end. */
export async function operate<O extends Operation>(
  operationId: string,
  input: object = {},
  { onProgress, signal, as = currentSession() }: Watching = {},
): Promise<ResultOf<O>> {
  const body = { operation_id: operationId, context: { environment: as.environment }, input };
  const accepted = await sendTo('execute', { body, as, signal });
  const { execution_id: id } = (await accepted.json()) as Execution;
  const own = { id, as, signal };
  for (let attachments = 0; attachments < MAX_ATTACHMENTS; attachments++) {
    try {
      for await (const event of eventsOf<ExecutionEvent>(await sendTo('execution_events', own))) {
        if (event.progress) onProgress?.(event.progress);
        if (event.result !== undefined) return event.result as ResultOf<O>;
      }
    } catch {
      // The execution itself says what came of it.
    }
    const answer = await sendTo('execution', own).catch((error: unknown) => {
      if (error instanceof Refused) throw error;
    });
    if (!answer) break;
    const { state, result, error } = (await answer.json()) as Execution;
    if (state === 'succeeded') return result as ResultOf<O>;
    if (error) throw new Refused(error);
  }
  throw new Error(`Its end was not seen. Look with "norngate operations show ${id}".`);
}
