import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll } from '@jest/globals';
import { until } from './wait.ts';

export const NORNGATE = resolve(JSON.parse(readFileSync('package.json', 'utf8')).bin.norngate);

const cleanups = [];
afterAll(async () => {
  for (const cleanup of cleanups.toReversed()) await cleanup();
});

/** Runs when the test file ends, the latest first. */
export function atEnd(cleanup) {
  cleanups.push(cleanup);
}

export function tempFolder(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'norngate-test-'));
  atEnd(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function start(command, args, { env, cwd } = {}) {
  const unset = {
    DATABASE_URL: undefined,
    NORNGATE_DATABASE_URL: undefined,
    FORCE_COLOR: undefined,
  };
  const child = spawn(command, args, {
    cwd,
    env: { ...process.env, ...unset, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const running = {
    pid: child.pid,
    stdout: '',
    stderr: '',
    status: undefined,
    ended: once(child, 'close').then(([status, signal]) =>
      Object.assign(running, { status: status ?? signal }),
    ),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return running.ended;
    },
    /** Waits for a condition, but fails with the program's own words if it ends first. */
    until: (look) =>
      until(() => {
        if (running.status === undefined) return look();
        throw new Error(`${command} ended with ${running.status}:\n${running.stderr}`);
      }, 60_000),
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (running.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (running.stderr += text));
  atEnd(() => running.stop());
  return running;
}

export function startNorngate(args, options) {
  return start(process.execPath, [NORNGATE, ...args], options);
}

export function norngate(args, options) {
  return startNorngate(args, options).ended;
}

export function isAlive(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
