import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../problems/refusal.ts';
import { log } from '../runtime/log.ts';
import { UsageError } from '../runtime/usage-error.ts';

/** How long a secret that was changed on disk may still be used. */
const REREAD_AFTER_MS = 500;

export function readSecret(folder: string, name: string): string {
  const file = join(folder, name);
  let value: string;
  try {
    value = readFileSync(file, 'utf8').trim();
  } catch (error) {
    throw new UsageError(`Cannot read the secret "${name}": ${(error as Error).message}`);
  }
  if (!/^[ -~]+$/.test(value))
    throw new UsageError(`${file} must hold one line of printable ASCII`);
  return value;
}

export class Secrets {
  readonly #folder: string;
  readonly #cache = new Map<string, { value: string | undefined; readAt: number }>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  get(name: string): string {
    let cached = this.#cache.get(name);
    if (!cached || performance.now() - cached.readAt > REREAD_AFTER_MS) {
      cached = { value: this.#read(name), readAt: performance.now() };
      this.#cache.set(name, cached);
    }
    if (cached.value === undefined) throw new Refusal('secret-unavailable');
    return cached.value;
  }

  #read(name: string): string | undefined {
    try {
      return readSecret(this.#folder, name);
    } catch (error) {
      log.error((error as Error).message);
      return undefined;
    }
  }
}
