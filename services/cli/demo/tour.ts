import { readFileSync } from 'node:fs';
import { Agent, request } from 'undici';
import type { Stack, StackInfo } from '../stack/stack.ts';
import { say, styled } from '../terminal.ts';

export interface Reply<Body = Record<string, unknown>> {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly text: string;
  readonly json: Body;
  readonly ms: number;
}

export interface Call {
  readonly as?: 'huginn' | 'sigrun' | 'muninn';
  /** A call with a body is a POST. */
  readonly body?: object;
  readonly key?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

export function problemName({ type }: Reply['json']): string {
  return String(type).replace('urn:norngate:error:', '');
}

/** What the scenes of the demo work with: a running stack, a client for it, and a narrator. */
export class Tour {
  readonly stack: Stack;
  readonly #info: StackInfo;
  readonly #writes: readonly string[];
  readonly #dispatcher: Agent;
  #scene = 0;

  /** `writes` grows with each write that the upstream gets. */
  constructor(stack: Stack, info: StackInfo, writes: readonly string[]) {
    this.stack = stack;
    this.#info = info;
    this.#writes = writes;
    this.#dispatcher = new Agent({ connect: { ca: readFileSync(info.ca) } });
  }

  get writes(): number {
    return this.#writes.length;
  }

  gateway(path: string, call: Call): Promise<Reply> {
    return this.#send(this.#info.gateway + path, call);
  }

  asgard<Body>(path: string, call: Call = { as: 'sigrun' }): Promise<Reply<Body>> {
    return this.#send(this.#info.asgard + path, call);
  }

  scene(title: string): void {
    say(`\n${styled('bold', `${++this.#scene}. ${title}`)}`);
  }

  tell(line: string): void {
    say(`   ${line}`);
  }

  show(line: string): void {
    say(`     ${styled('cyan', line)}`);
  }

  /** The demo claims only what it has just seen. */
  check(claim: string, holds: boolean): void {
    if (!holds) throw new Error(`The demo expected, but did not see: ${claim}`);
    say(`   ${styled('green', '✓')} ${claim}`);
  }

  async #send<Body>(url: string, { as, body, key, headers }: Call): Promise<Reply<Body>> {
    const startedAt = performance.now();
    const response = await request(url, {
      dispatcher: this.#dispatcher,
      method: body ? 'POST' : 'GET',
      body: body && JSON.stringify(body),
      headers: {
        authorization: as && `Bearer ${this.#info.exampleKeys?.[as]}`,
        'content-type': body && 'application/json',
        'idempotency-key': key,
        ...headers,
      },
    });
    const text = await response.body.text();
    const ms = performance.now() - startedAt;
    return {
      status: response.statusCode,
      headers: response.headers,
      text,
      json: JSON.parse(text) as Body,
      ms,
    };
  }
}
