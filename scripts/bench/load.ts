import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';

export interface Load {
  readonly port: number;
  readonly connections: number;
  readonly ms: number;
  /** The bytes of the next request. */
  readonly request: () => string;
  readonly tls?: ConnectionOptions;
}

/**
 * Keeps one request in flight on each connection, and gives each one's time in milliseconds. On
 * bare sockets, because it shares the cores with what it measures. Any answer but 200 fails it.
 */
export async function runLoad({ port, connections, ms, request, tls }: Load): Promise<number[]> {
  const times: number[] = [];
  const endsAt = performance.now() + ms;
  const drive = async (): Promise<void> => {
    const address = { port, host: '127.0.0.1' };
    const socket = (tls ? connectTls({ ...address, ...tls }) : connect(address)).setNoDelay();
    await once(socket, tls ? 'secureConnect' : 'connect');
    await exchange(socket, request, (time) => {
      times.push(time);
      return performance.now() < endsAt;
    }).finally(() => socket.destroy());
  };
  await Promise.all(Array.from({ length: connections }, drive));
  return times;
}

export function percentile(times: readonly number[], share: number): number {
  return times.toSorted((a, b) => a - b)[Math.floor(times.length * share)] ?? NaN;
}

export function onAnswers(socket: Socket, onAnswer: (answer: string) => void): void {
  let received = '';
  socket.on('data', (chunk) => {
    received += chunk.toString('latin1');
    const headEnd = received.indexOf('\r\n\r\n');
    const length = Number(/content-length: (\d+)/.exec(received)?.[1]);
    if (headEnd === -1 || !(received.length >= headEnd + 4 + length)) return;
    const answer = received;
    received = '';
    onAnswer(answer);
  });
}

function exchange(
  socket: Socket,
  request: () => string,
  goesOn: (ms: number) => boolean,
): Promise<void> {
  return new Promise((resolve, reject) => {
    let sentAt = 0;
    const send = (): void => {
      sentAt = performance.now();
      socket.write(request(), 'latin1');
    };
    socket.on('error', reject).on('end', () => reject(new Error('the server closed a connection')));
    onAnswers(socket, (received) => {
      if (!received.startsWith('HTTP/1.1 200')) reject(new Error(`a request failed:\n${received}`));
      else if (goesOn(performance.now() - sentAt)) send();
      else resolve();
    });
    send();
  });
}
