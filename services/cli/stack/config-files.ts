import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { configFiles, defaultSecretsFolder, loadConfig } from '../../core/config/load.ts';
import { requireSecrets } from '../../core/config/secret-names.ts';
import type { Snapshot } from '../../core/config/snapshot.ts';
import { repeat } from '../../core/runtime/repeat.ts';

/** Files must rest this long: the first half of one may be a valid configuration without its deny rules. */
const LOOK_EVERY_MS = 150;

/** A stack's configuration on disk. It is looked at by turns, which sees every way of saving a file. */
export class ConfigFiles {
  readonly secrets: string;
  readonly first: Snapshot;
  readonly #path: string;
  #handled: string;

  constructor(path: string, secrets: string | undefined) {
    this.#path = path;
    this.#handled = this.#fingerprint();
    this.first = loadConfig(path);
    this.secrets = resolve(secrets ?? defaultSecretsFolder(path));
    requireSecrets(this.first, this.secrets);
  }

  watch(
    stopping: AbortSignal,
    apply: (snapshot: Snapshot) => Promise<void>,
    complain: (fault: string) => void,
  ): void {
    let seen = this.#handled;
    let loaded: Snapshot | undefined;
    let complaint = '';
    repeat(LOOK_EVERY_MS, stopping, async () => {
      const before = seen;
      seen = this.#fingerprint();
      if (seen !== before) return;
      try {
        if (seen !== this.#handled) {
          [this.#handled, loaded, complaint] = [seen, undefined, ''];
          loaded = loadConfig(this.#path);
        }
        if (!loaded || this.#fingerprint() !== seen) return;
        // A sound file waits here for a missing secret, or for Postgres.
        requireSecrets(loaded, this.secrets);
        await apply(loaded);
        loaded = undefined;
      } catch (error) {
        const { message } = error as Error;
        if (message !== complaint) complain(message);
        complaint = message;
      }
    });
  }

  #fingerprint(): string {
    try {
      const describe = (file: string): string => {
        const { ino, size, ctimeMs } = statSync(file);
        return `${file} ${ino} ${size} ${ctimeMs}`;
      };
      return configFiles(this.#path).map(describe).join('\n');
    } catch (error) {
      return (error as Error).message;
    }
  }
}
