import { execFile, type ExecFileOptions } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

const TIMEOUT_MS = 10 * 60_000;

/** The real path of the first program of this name on PATH. */
export function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const file = folders.map((folder) => join(folder, name)).find(existsSync);
  return file && realpathSync(file);
}

/** Runs a program to its end and gives its output. The error has the last line of its complaint. */
export async function run(
  command: string,
  args: readonly string[],
  options: ExecFileOptions = {},
): Promise<string> {
  try {
    const settings = {
      timeout: TIMEOUT_MS,
      maxBuffer: 64 * 1024 * 1024,
      ...options,
      encoding: 'utf8' as const,
    };
    return (await promisify(execFile)(command, args, settings)).stdout;
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw new Error((stderr?.trim() || message).trim().split('\n').at(-1), { cause: error });
  }
}
