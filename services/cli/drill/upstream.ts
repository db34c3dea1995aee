import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { MAX_STORED_BYTES } from '../../core/store/stored-answer.ts';
import { LOOPBACK, randomPort } from '../stack/ports.ts';
import { ROUTE_TIMEOUT_MS } from './config.ts';
import { gistOf, type Visit } from './evidence.ts';
import { REALM_NAMES, REALMS, type Body } from './workload.ts';

/** Well within the route's timeout: past that, a gate rightly gives the resource to the next writer. */
const SLOW_MS = ROUTE_TIMEOUT_MS * 0.4;
/** A mood touches one write in this many, so that the agents are not all caught at once. */
const ONE_IN = 4;

export type Mood = 'well' | 'slow' | 'silent' | 'failing' | 'declining';
type Answer = NonNullable<Visit['answer']>;

/** An API that acts on every write that it gets, but in the realms that honour keys, and keeps a log. */
export class Upstream {
  readonly visits: Visit[] = [];
  mood: Mood = 'well';
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch(() => response.destroy());
  });
  readonly #byWrite = new Map<number, Visit[]>();
  readonly #byKey = new Map<string, Promise<Answer>>();
  #port = 0;
  #events = 0;
  #writes = 0;

  /** Returns its URL. It ends with this process. */
  async listen(): Promise<string> {
    this.#port ||= await randomPort();
    await once(this.#server.listen(this.#port, LOOPBACK).unref(), 'listening');
    return `http://${LOOPBACK}:${this.#port}`;
  }

  /** Work that has begun goes on, as it does in a real server. */
  dropConnections(): void {
    this.#server.closeAllConnections();
  }

  refuseConnections(): void {
    this.#server.close();
    this.dropConnections();
  }

  /** What an operator finds in the log. Undefined while the write is being worked on. */
  hasActedOn(write: number): boolean | undefined {
    const visits = this.#byWrite.get(write) ?? [];
    if (visits.some(({ result }) => !result)) return undefined;
    return visits.some(({ result }) => result === 'acted');
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = request.method === 'GET' ? undefined : ((await json(request)) as Body);
    const visit: Visit = {
      requestId: String(request.headers['x-norngate-request-id']),
      path: request.url ?? '',
      write: body?.write,
      arrivedAt: Date.now(),
      began: this.#events++,
    };
    this.visits.push(visit);
    if (body) this.#byWrite.set(body.write, [...(this.#byWrite.get(body.write) ?? []), visit]);
    if (body && (await hasHungUp(request))) return void this.#end(visit, 'stale', 0);
    const answer = body
      ? await this.#write(visit, body, String(request.headers['idempotency-key']))
      : this.#end(visit, 'read', 200);
    if (!answer) return;

    const text = body?.fate === 'huge' ? answer.body.padEnd(MAX_STORED_BYTES + 1) : answer.body;
    visit.answer = { status: answer.status, body: gistOf(text) };
    response.statusCode = answer.status;
    response.setHeader('content-type', 'application/json');
    if (body?.fate !== 'streamed') return void response.end(text);
    response.write(text.slice(0, 1));
    await sleep(body.workMs);
    response.end(text.slice(1));
  }

  async #write(visit: Visit, body: Body, key: string): Promise<Answer | undefined> {
    const mood = this.#writes++ % ONE_IN === 0 ? this.mood : 'well';
    if (mood === 'declining') return this.#end(visit, 'declined', 429);
    // To the gate, a silence looks the same whether or not the write took effect.
    if (mood === 'silent' && body.workMs % 2 === 0) return void this.#end(visit, 'dropped', 0);

    const earlier = this.#byKey.get(key);
    const work = earlier ?? this.#work(visit, body, mood === 'slow' ? SLOW_MS : body.workMs);
    if (honoursKeys(visit.path)) this.#byKey.set(key, work);
    const answer = await work;
    if (earlier) this.#end(visit, 'repeated', answer.status);
    if (mood === 'silent') return undefined;
    return mood === 'failing' ? { ...answer, status: 500 } : answer;
  }

  async #work(visit: Visit, { fate }: Body, ms: number): Promise<Answer> {
    await sleep(ms);
    return fate === 'rejected' ? this.#end(visit, 'rejected', 422) : this.#end(visit, 'acted', 200);
  }

  /** No two answers have the same body. */
  #end(visit: Visit, result: Visit['result'], status: number): Answer {
    visit.result = result;
    visit.ended = this.#events++;
    return { status, body: JSON.stringify({ event: visit.ended }) };
  }
}

/**
 * On a busy machine a request may lie in the kernel's queue until its gate has given up, and the
 * operator has found it missing from the log. To act on it then would be the upstream's fault.
 */
async function hasHungUp({ socket }: IncomingMessage): Promise<boolean> {
  // The end of a stream is read one turn of the event loop after its data.
  await nextTurn();
  await nextTurn();
  return !socket.writable;
}

function honoursKeys(path: string): boolean {
  return REALM_NAMES.some((name) => REALMS[name].honoursKeys && path.startsWith(`/${name}/`));
}
