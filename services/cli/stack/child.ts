import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { UsageError } from '../../core/runtime/usage-error.ts';
import { pollUntil } from './poll.ts';

/** Long enough for Postgres to recover from a crash. */
const READY_WITHIN_MS = 120_000;
const STOP_WITHIN_MS = 10_000;
const RESTART_AFTER_MS = 500;
/** For one that gave up by itself, and may well do so again. */
const RETRY_AFTER_MS = 2000;
const LOG_LINES_SHOWN = 10;

export interface Program {
  readonly name: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly options?: Pick<SpawnOptions, 'env' | 'uid' | 'gid' | 'cwd'>;
  /** Open files that it gets, from descriptor 3 on. */
  readonly descriptors?: readonly number[];
  readonly stopSignal?: 'INT' | 'TERM';
  /** Rejects until the program serves. */
  readonly probe: () => Promise<unknown>;
}

/** A program that is kept running until it is stopped, or until this process ends in any way. */
export class Child {
  readonly #program: Program;
  readonly #logFile: string;
  readonly #onRestart: () => void;
  #process: ChildProcess | undefined;
  #isWanted = false;
  #restart: NodeJS.Timeout | undefined;

  constructor(program: Program, logFile: string, onRestart: () => void) {
    this.#program = program;
    this.#logFile = logFile;
    this.#onRestart = onRestart;
  }

  get pid(): number | undefined {
    return this.#process?.pid;
  }

  /** Resolves once the program serves. One that fails before that is not started again. */
  async start(): Promise<void> {
    const running = this.#spawn();
    try {
      await pollUntil(async () => {
        const serves = await this.serves();
        if (!isRunning(running)) throw new Error('it ended');
        return serves || undefined;
      }, READY_WITHIN_MS);
    } catch (error) {
      const lines = readFileSync(this.#logFile, 'utf8').trim().split('\n').slice(-LOG_LINES_SHOWN);
      const failure = `${this.#program.name} did not start: ${(error as Error).message}`;
      throw new UsageError(`${failure}. ${this.#logFile} ends with:\n${lines.join('\n')}`);
    }
    this.#isWanted = true;
  }

  signal(name: NodeJS.Signals): void {
    this.#process?.kill(name);
  }

  /** Resolves once the process is gone. Another is started, as after any crash. */
  async crash(): Promise<void> {
    const running = this.#process;
    if (!running || !isRunning(running)) return;
    running.kill('SIGKILL');
    await once(running, 'exit');
  }

  serves(): Promise<boolean> {
    return this.#program.probe().then(
      () => true,
      () => false,
    );
  }

  async stop(withinMs = STOP_WITHIN_MS): Promise<void> {
    this.#isWanted = false;
    clearTimeout(this.#restart);
    const running = this.#process;
    if (!running || !isRunning(running)) return;
    const timer = setTimeout(() => running.kill('SIGKILL'), withinMs);
    running.kill(`SIG${this.#program.stopSignal ?? 'TERM'}`);
    running.kill('SIGCONT');
    await once(running, 'exit');
    clearTimeout(timer);
  }

  #spawn(): ChildProcess {
    const { command, args, options, descriptors = [], stopSignal = 'TERM' } = this.#program;
    const log = openSync(this.#logFile, 'a', 0o600);
    // In a group of its own, so that Ctrl-C reaches only us and we stop the children in order.
    const running = spawn(command, args, {
      ...options,
      detached: true,
      stdio: ['ignore', log, log, ...descriptors],
    });
    closeSync(log);
    const warden = running.pid === undefined ? undefined : spawnWarden(running.pid, stopSignal);
    running.on('error', () => {});
    running.on('close', (status) => {
      warden?.kill('SIGKILL');
      if (!this.#isWanted || this.#process !== running) return;
      this.#restart = setTimeout(
        () => {
          this.#spawn();
          this.#onRestart();
        },
        status ? RETRY_AFTER_MS : RESTART_AFTER_MS,
      );
    });
    this.#process = running;
    return running;
  }
}

function isRunning({ pid, exitCode, signalCode }: ChildProcess): boolean {
  return pid !== undefined && exitCode === null && signalCode === null;
}

/** Its input closes when this process ends, even by SIGKILL. It then stops the child. */
function spawnWarden(pid: number, signal: string): ChildProcess {
  const script = `read _; kill -${signal} ${pid}; kill -CONT ${pid}`;
  return spawn('/bin/sh', ['-c', script], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
}
