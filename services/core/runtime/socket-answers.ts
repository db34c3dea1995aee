import { once } from 'node:events';
import { connect } from 'node:net';

/** Whether a process listens on this Unix socket. The file outlives a process that was killed. */
export function socketAnswers(path: string): Promise<boolean> {
  const probe = connect(path);
  return once(probe, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => probe.destroy());
}
