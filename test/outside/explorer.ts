// What the tests of both runtimes do through Asgard.
import { expect } from '@jest/globals';
import { until } from '../support/wait.ts';

export const OUR_LABELS = {
  'app.kubernetes.io/part-of': 'norngate',
  'norngate.io/environment': 'dev',
};

export function requestFor(id, more) {
  const context = { environment: 'dev', target: 'local' };
  return { contract_version: 'v1', context, resource_kind: 'container', resource_id: id, ...more };
}

/** Each call goes to the next of `replicas`. */
export async function openTerminal(replicas, resourceId, { command = ['sh'], as } = {}) {
  let turn = 0;
  const call = (name, options) =>
    replicas[turn++ % replicas.length].machine.call(name, { as, ...options });
  const body = requestFor(resourceId, { command, tty: true, rows: 24, columns: 80 });
  const opened = await call('terminal_open', { body });
  const id = opened.json.stream_id;
  let sequence = 0;
  const terminal = {
    opened,
    id,
    frame: (frame, options) =>
      call('terminal_input', { id, body: { contract_version: 'v1', ...frame }, ...options }),
    async next(frame) {
      expect((await terminal.frame({ sequence: ++sequence, ...frame })).status).toBe(204);
    },
    type: (text) => terminal.next({ kind: 'input', data: Buffer.from(text).toString('base64') }),
    attach: (options) => call('terminal_events', { id, ...options }),
    async attached() {
      terminal.stream = await terminal.attach();
      expect(terminal.stream.status).toBe(200);
      return terminal;
    },
    get bytes() {
      return Buffer.concat(
        terminal.stream.events.map(({ data = '' }) => Buffer.from(data, 'base64')),
      );
    },
    shows: (text) => until(() => terminal.bytes.includes(text), 10_000),
    /** The last event, once the stream has ended. */
    last: async () => (await terminal.stream.ended).events.at(-1),
    close: (options) => call('terminal_close', { id, ...options }),
  };
  return terminal;
}
