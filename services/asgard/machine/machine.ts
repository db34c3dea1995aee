import { Capacity } from '../../core/runtime/capacity.ts';
import type { Asgard } from '../asgard.ts';
import { Runner } from './executions/runner.ts';
import { Sessions } from './streams/sessions.ts';

/** With what the router counts for each: 256 streams in a replica, and half of them for one actor. */
const MAX_STREAM_BYTES = 64 * 1024 * 1024;

/** Asgard, with what this replica has running for the machine interface. */
export interface Machine extends Asgard {
  readonly runner: Runner;
  readonly sessions: Sessions;
  readonly streams: Capacity;
}

export function openMachine(asgard: Asgard): Machine {
  return {
    ...asgard,
    runner: new Runner(asgard),
    sessions: new Sessions(asgard),
    streams: new Capacity(MAX_STREAM_BYTES),
  };
}
