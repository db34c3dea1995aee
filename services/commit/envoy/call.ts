import { once } from 'node:events';
import { status as grpcStatus, type ServerDuplexStream } from '@grpc/grpc-js';
import type { Answer } from '../../core/request/answer.ts';
import { Presence } from '../../core/runtime/presence.ts';
import { wholeAnswer, type Message } from './messages.ts';

/** One write's ext_proc stream. */
export class Call {
  readonly presence = new Presence();
  readonly #stream: ServerDuplexStream<Message, object>;
  readonly #unread: Message[] = [];
  #wake: (() => void) | undefined;
  #state: 'open' | 'streaming' | 'answered' = 'open';

  constructor(stream: ServerDuplexStream<Message, object>) {
    this.#stream = stream;
    stream.on('data', (message: Message) => {
      this.#unread.push(message);
      this.#wake?.();
    });
    stream.on('cancelled', () => this.#leave());
    stream.on('end', () => {
      this.#leave();
      if (this.#state === 'answered') stream.end();
      else this.abort();
    });
  }

  /** Nothing once Envoy has given the request up, or `deadline` has fired. */
  async next(deadline?: AbortSignal): Promise<Message | undefined> {
    if (this.#unread.length === 0 && !this.presence.isGone && !deadline?.aborted) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        if (deadline) deadline.onabort = () => resolve();
      });
    }
    return this.#unread.shift();
  }

  say(message: object): void {
    if (!this.presence.isGone) this.#stream.write(message);
  }

  /** For each part of an answer that is passed on as it comes. Waits for room for more, `until` at most. */
  async stream(message: object, until: AbortSignal): Promise<void> {
    this.#state = 'streaming';
    this.say(message);
    if (!this.#stream.writableNeedDrain) return;
    const signal = AbortSignal.any([until, this.presence.signal]);
    await once(this.#stream, 'drain', { signal }).catch(() => {});
  }

  /** The message after which the caller has all of its answer. */
  finish(message: object): void {
    this.#state = 'answered';
    this.say(message);
  }

  /** A caller that has the start of another answer is cut off instead. */
  answer(answer: Answer): void {
    if (this.#state === 'streaming') this.abort();
    else this.finish(wholeAnswer(answer));
  }

  /** To Envoy, a stream that ends well without an answer means "go on". */
  abort(): void {
    this.#stream.emit('error', { code: grpcStatus.ABORTED });
  }

  #leave(): void {
    this.presence.leave();
    this.#wake?.();
  }
}
