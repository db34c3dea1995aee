import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

/** Replaces a file in one step, so that no reader sees half of it. Returns its path. */
export function replaceFile(file: string, text: string, mode = 0o644): string {
  mkdirSync(dirname(file), { recursive: true });
  // One that was left behind would keep its own mode.
  rmSync(`${file}.new`, { force: true });
  writeFileSync(`${file}.new`, text, { mode, flush: true, flag: 'wx' });
  renameSync(`${file}.new`, file);
  return file;
}
