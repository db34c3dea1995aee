import { connect, createServer } from 'node:net';
import { listen } from '../support/upstream.ts';

/** A loopback port that leads to `target`. `onAnswer(chunk, caller)` passes on what comes back. */
export function startRelay(target, onAnswer) {
  return listen(
    createServer((caller) => {
      const server = connect(target);
      caller.on('error', () => {}).on('close', () => server.destroy());
      caller.pipe(server);
      const relay = async () => {
        for await (const chunk of server) await onAnswer(chunk, caller);
        caller.end();
      };
      relay().catch(() => caller.destroy());
    }),
  );
}
