import type { IncomingHttpHeaders } from 'node:http';
import { Agent, type Dispatcher } from 'undici';
import type { Answer, Header } from '../request/answer.ts';

export interface Outgoing {
  readonly origin: string;
  readonly method: string;
  readonly target: string;
  readonly headers: ReadonlyMap<string, string>;
  readonly body?: Buffer;
  readonly timeoutMs: number;
  readonly maxAnswerBytes: number;
  /** Asked at the last moment before the first byte leaves. */
  readonly maySend?: () => boolean;
}

export type Sent =
  | { readonly kind: 'answered'; readonly answer: Answer }
  | { readonly kind: 'too-large'; readonly status: number }
  /** `never-sent` is proven: no byte of the request was written. `lost` is everything else. */
  | { readonly kind: 'never-sent' | 'lost'; readonly timedOut: boolean; readonly cause?: Error };

export function statusOf(sent: Sent): number | undefined {
  if (sent.kind === 'answered') return sent.answer.status;
  return sent.kind === 'too-large' ? sent.status : undefined;
}

/** For an operator's log. */
export function describeFailure(sent: Sent): string {
  if (sent.kind === 'answered') return `it answered ${sent.answer.status}`;
  if (sent.kind === 'too-large') return 'its answer is too large';
  return sent.timedOut ? 'it did not answer in time' : (sent.cause?.message ?? 'it broke off');
}

// An upstream that closes an idle connection just as a write is put on it makes that write's
// outcome unknown. So connections are dropped before any common server would.
const agent = new Agent({
  keepAliveTimeout: 1000,
  keepAliveMaxTimeout: 30_000,
  headersTimeout: 0,
  // As much as Envoy takes on a read.
  maxHeaderSize: 60 * 1024,
  bodyTimeout: 0,
});

/** Sends a request at most once. It neither retries nor follows redirects. */
export function send(outgoing: Outgoing): Promise<Sent> {
  const { origin, method, target, headers, body, timeoutMs, maxAnswerBytes, maySend } = outgoing;
  return new Promise((resolve) => {
    let started: Dispatcher.DispatchController | undefined;
    let isOver = false;
    let head: Omit<Answer, 'body'> | undefined;
    const chunks: Buffer[] = [];
    let bytes = 0;

    const finish = (sent: Sent): void => {
      if (isOver) return;
      isOver = true;
      clearTimeout(timer);
      resolve(sent);
      if (sent.kind !== 'answered') started?.abort(new Error(sent.kind));
    };
    const fail = (timedOut: boolean, cause?: Error): void =>
      finish({ kind: started ? 'lost' : 'never-sent', timedOut, cause });
    const timer = setTimeout(fail, timeoutMs, true);

    agent.dispatch(
      { origin, method, path: target, headers: [...headers].flat(), body },
      {
        onRequestStart(controller) {
          // A second start would be the library sending it again.
          if (isOver || started || maySend?.() === false)
            controller.abort(new Error('not to be sent'));
          else started = controller;
        },
        onResponseStart(_controller, status, received) {
          if (status > 599) fail(false);
          else if (status >= 200) head = { status, headers: listHeaders(received) };
        },
        onResponseData(_controller, chunk) {
          chunks.push(chunk);
          bytes += chunk.length;
          if (head && bytes > maxAnswerBytes) finish({ kind: 'too-large', status: head.status });
        },
        onResponseEnd() {
          if (head) finish({ kind: 'answered', answer: { ...head, body: Buffer.concat(chunks) } });
          else fail(false);
        },
        onResponseError: (_controller, cause) => fail(false, cause),
      },
    );
  });
}

function listHeaders(headers: IncomingHttpHeaders): Header[] {
  return Object.entries(headers).flatMap(([name, values = []]) =>
    [values].flat().map((value): Header => [name, value]),
  );
}
