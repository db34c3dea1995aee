import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { replaceFile } from '../../core/runtime/replace-file.ts';
import { socketAnswers } from '../../core/runtime/socket-answers.ts';
import { UsageError } from '../../core/runtime/usage-error.ts';

/** Marks a folder that users share, such as /tmp. */
const STICKY = 0o1000;
const MARK = '.norngate';
/** What a stack writes or deletes, and so must not find in a folder that is not marked as its own. */
const OUR_NAMES =
  /^(lock|logs|example|postgres|admin-token|(signing-)?keyring|(stack|checkpoint)\.json|env\.sh|envoy|(ca|asgard|mesh)(-key)?\.pem)$/;

/** Where a local stack keeps its keys, database and logs between runs. Only its owner can enter. */
export class StateFolder {
  readonly #root: string;
  /** Apart from the rest, because the path of a socket may have only about 100 characters. */
  readonly #sockets = mkdtempSync(join(tmpdir(), 'norngate-'));

  private constructor(root: string) {
    this.#root = root;
  }

  /** Runs `work` as the only user of the folder. */
  static async use<T>(folder: string, work: (state: StateFolder) => Promise<T>): Promise<T> {
    const state = new StateFolder(makePrivate(resolve(folder)));
    // The lock is a socket that answers. Unlike a process id, that ends with this process.
    const lock = createServer((peer) => peer.destroy());
    try {
      const ours = state.socket('lock');
      await once(lock.listen(ours), 'listening');
      const holder = state.keep('lock', () => ours);
      if (holder !== ours && (await socketAnswers(holder))) {
        throw new UsageError(
          `NornGate is already running in ${state.path()}. Stop it, or use another --state-dir.`,
        );
      }
      state.write('lock', ours);
      rmSync(state.path('stack.json'), { force: true });
      return await work(state);
    } finally {
      lock.close();
      rmSync(state.#sockets, { recursive: true, force: true });
    }
  }

  /** The same in a new folder, which is deleted afterwards. */
  static async useTemporary<T>(work: (state: StateFolder) => Promise<T>): Promise<T> {
    const folder = mkdtempSync(join(tmpdir(), 'norngate-state-'));
    try {
      return await StateFolder.use(folder, work);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  path(...parts: string[]): string {
    return join(this.#root, ...parts);
  }

  socket(name: string): string {
    return join(this.#sockets, name);
  }

  /** Returns the file's path. */
  write(name: string, text: string): string {
    return replaceFile(this.path(name), text, 0o600);
  }

  /** The text of a file that is made on the first run. */
  keep(name: string, make: () => string): string {
    if (!existsSync(this.path(name))) this.write(name, make());
    return readFileSync(this.path(name), 'utf8');
  }
}

function makePrivate(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { mode, uid } = statSync(folder);
  if (uid !== process.getuid?.() || mode & STICKY) {
    throw new UsageError(`${folder} is not yours alone. Give --state-dir a folder of its own.`);
  }
  const names = readdirSync(folder);
  const inTheWay = names.includes(MARK) ? undefined : names.find((name) => OUR_NAMES.test(name));
  if (inTheWay)
    throw new UsageError(
      `${join(folder, inTheWay)} would be overwritten. Give --state-dir a folder of its own.`,
    );
  writeFileSync(join(folder, MARK), '');
  chmodSync(folder, 0o700);
  return folder;
}
