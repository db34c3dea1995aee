// What Asgard needs of a runtime's API. An adapter decides nothing: runtime.ts does.
import type { Readable } from 'node:stream';

export interface Container {
  /** Never that of another container, earlier or later. */
  readonly id: string;
  readonly name: string;
  /** What it is labelled or named as, which need not be one of our components. */
  readonly component: string;
  readonly image: string;
  readonly state: string;
  readonly isRunning: boolean;
  /** Where the runtime probes it. */
  readonly isReady?: boolean;
  readonly createdAt?: Date;
}

export interface LogSelection {
  readonly since?: Date;
  readonly tail: number;
  readonly follow: boolean;
}

export interface Size {
  readonly rows: number;
  readonly columns: number;
}

export interface Process {
  /** Standard output and error together. It ends only if the process has. */
  readonly output: Readable;
  readonly write: (bytes: Buffer) => Promise<void>;
  readonly resize: (size: Size) => Promise<void>;
  /** Once the output has ended. */
  readonly exitCode: () => Promise<number>;
}

/** Destroying an output closes its connection to the runtime, but ends no process. */
export interface Adapter {
  readonly list: (labels: Readonly<Record<string, string>>) => Promise<Container[]>;
  readonly logs: (container: Container, selection: LogSelection) => Promise<Readable>;
  /** Only a process with a `tty` takes input. */
  readonly start: (container: Container, argv: string[], tty: boolean) => Promise<Process>;
}
