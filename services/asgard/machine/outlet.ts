// The way out for a stream, and the bounds on its life.
import type { ServerResponse } from 'node:http';

export const MAX_STREAM_MS = 5 * 60_000;
const WRITE_MS = 30_000;
const KEEPALIVE_MS = 15_000;
const RECHECK_MS = 250;

/** Resolves once the socket has taken it, so a slow reader slows the producer. */
export type Send = (chunk: string | Buffer) => Promise<void>;

export function streamDeadline(credentialExpiresAt: number): number {
  return Math.min(credentialExpiresAt, Date.now() + MAX_STREAM_MS);
}

/** Aborts at the deadline, when the connection has closed, or once the operator is `isBarred`. */
export function streamLifetime(
  response: ServerResponse,
  deadline: number,
  isBarred: () => boolean,
): AbortSignal {
  const lifetime = new AbortController();
  const end = (): void => {
    clearTimeout(timer);
    clearInterval(recheck);
    // A write that still waits is cut off with its stream.
    if (response.writableLength > 0) response.destroy();
    lifetime.abort();
  };
  const timer = setTimeout(end, deadline - Date.now());
  const recheck = setInterval(() => isBarred() && end(), RECHECK_MS);
  if (response.closed) end();
  else response.once('close', end);
  return lifetime.signal;
}

export async function sendStream(
  response: ServerResponse,
  protocol: 'sse' | 'text',
  produce: (send: Send) => Promise<void>,
): Promise<void> {
  const type = protocol === 'sse' ? 'text/event-stream' : 'text/plain; charset=utf-8';
  response.writeHead(200, { 'content-type': type }).flushHeaders();
  const send: Send = (chunk) =>
    new Promise((resolve) => {
      const timer = setTimeout(() => response.destroy(), WRITE_MS);
      const done = (): void => {
        clearTimeout(timer);
        response.off('close', done);
        resolve();
      };
      response.once('close', done).write(chunk, done);
    });
  const keepalive =
    protocol === 'sse' ? setInterval(() => void send(': keepalive\n\n'), KEEPALIVE_MS) : undefined;
  try {
    await produce(send);
  } finally {
    clearInterval(keepalive);
  }
}

export function sseFrame(event: { readonly sequence: number; readonly kind: string }): string {
  return `id: ${event.sequence}\nevent: ${event.kind}\ndata: ${JSON.stringify(event)}\n\n`;
}
