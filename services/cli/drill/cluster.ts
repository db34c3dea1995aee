import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { sql } from 'kysely';
import { withConnection } from '../../core/store/migrate.ts';
import type { Child } from '../stack/child.ts';
import { findPostgres } from '../stack/postgres-binaries.ts';
import type { Stack } from '../stack/stack.ts';
import type { StateFolder } from '../stack/state-folder.ts';
import { run } from '../stack/tools.ts';

/** What a drill does to its stack's private Postgres, with the means that an operator has. */
export class Cluster {
  readonly #child: Child;
  readonly #stopping: AbortSignal;
  readonly #url: string;
  readonly #data: string;
  readonly #backup: string;

  constructor({ children, stopping }: Stack, state: StateFolder, url: string) {
    [this.#child] = children.postgres as [Child];
    this.#stopping = stopping;
    this.#url = url;
    this.#data = state.path('postgres/data');
    this.#backup = state.path('postgres/backup');
  }

  async crash(): Promise<void> {
    for (const pid of await this.#haltPostmaster()) process.kill(pid, 'SIGKILL');
    await this.#child.crash();
  }

  async freezeWhile(wait: () => Promise<void>): Promise<void> {
    const pids = (await this.#haltPostmaster()).join(' ');
    // Its input closes when this process ends in any way, so nothing is left frozen.
    const frost = spawn('/bin/sh', ['-c', `kill -STOP ${pids}; read _; kill -CONT ${pids}`], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    const thawed = once(frost, 'exit');
    try {
      await wait();
    } finally {
      frost.stdin.end();
      await thawed;
      this.#child.signal('SIGCONT');
    }
  }

  async dropConnections(): Promise<void> {
    await withConnection(this.#url, (db) =>
      sql`select pg_terminate_backend(pid) from pg_stat_activity
          where backend_type = 'client backend' and pid <> pg_backend_pid()`.execute(db),
    );
  }

  /** Taken while Postgres runs. */
  async backUp(): Promise<void> {
    // The slot keeps all WAL from here on. No backup holds it, so it ends with the restore.
    await withConnection(this.#url, (db) =>
      sql`select pg_create_physical_replication_slot('drill', true)`.execute(db),
    );
    const { folder, options } = await findPostgres(() => {});
    const { username, password, hostname, port } = new URL(this.#url);
    await run(
      join(folder, 'pg_basebackup'),
      ['-D', this.#backup, '--checkpoint=fast', '--wal-method=fetch', '--no-sync', '--no-manifest'],
      {
        env: {
          ...options.env,
          PGUSER: username,
          PGPASSWORD: password,
          PGHOST: hostname,
          PGPORT: port,
        },
        signal: this.#stopping,
      },
    );
    if (options.uid) await run('chown', ['-R', `${options.uid}:${options.gid}`, this.#backup]);
  }

  /** Stops Postgres without a checkpoint, and puts the backup in the place of its data. */
  async restore({ withWal }: { withWal: boolean }): Promise<void> {
    this.#child.signal('SIGQUIT');
    await this.#child.stop();
    if (withWal) {
      await rm(join(this.#backup, 'pg_wal'), { recursive: true });
      renameSync(join(this.#data, 'pg_wal'), join(this.#backup, 'pg_wal'));
    }
    await rm(this.#data, { recursive: true });
    this.#stopping.throwIfAborted();
    renameSync(this.#backup, this.#data);
  }

  start(): Promise<void> {
    return this.#child.start();
  }

  /**
   * Gives the postmaster's children, which no signal to its group would reach. While it is halted
   * it starts no more of them and reaps none, so no other process can get one of their ids.
   */
  #haltPostmaster(): Promise<number[]> {
    return withConnection(this.#url, async (db) => {
      this.#stopping.throwIfAborted();
      this.#child.signal('SIGSTOP');
      const { rows } = await sql<{ pid: number }>`
        select pid from pg_stat_activity where pid <> pg_backend_pid()`.execute(db);
      return rows.map(({ pid }) => pid);
    });
  }
}
