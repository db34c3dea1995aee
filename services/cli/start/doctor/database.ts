// What Postgres must promise. Nothing here changes a row.
import { sql } from 'kysely';
import type { Sql } from '../../../core/store/database.ts';
import { requireMigrated, withConnection } from '../../../core/store/migrate.ts';
import { requireSignals } from '../../../core/store/signals.ts';
import type { Deployment } from './deployment.ts';
import { fault, ok, orOk, unchecked, warning, type Check, type Finding } from './finding.ts';

const LEDGER_TABLES = [
  'ledger_segments',
  'ledger_subtrees',
  'receipts',
  'signing_keys',
  'snapshots',
  'applied_snapshots',
];

export function databaseChecks(deployment: Deployment): Check[] {
  const mend = 'Start Postgres, or correct NORNGATE_DATABASE_URL or the setting that is named.';
  return [
    { name: 'database', run: () => durability(deployment.databaseUrl), mend },
    { name: 'failover', run: () => deployment.query(failover), mend },
    { name: 'append-only', run: () => deployment.query(appendOnly), mend },
  ];
}

async function setting(db: Sql, name: string): Promise<string> {
  const { rows } = await sql<{ value: string }>`select current_setting(${name}) as value`.execute(
    db,
  );
  return rows[0]?.value ?? '';
}

/** It begins with the tests that a service makes when it starts. A setting may have changed since. */
async function durability(url: string): Promise<Finding[]> {
  const [tornPages, readOnly] = await withConnection(url, async (db) => {
    await requireMigrated(db);
    return Promise.all([setting(db, 'full_page_writes'), setting(db, 'transaction_read_only')]);
  });
  if (readOnly === 'on')
    return [fault('This Postgres is read-only, as a standby is.', 'Name the primary.')];
  await requireSignals(url);
  return orOk(
    [
      tornPages === 'off' &&
        warning(
          'Postgres has full_page_writes off, so a crash can tear a page.',
          'Turn it on, unless the file system writes whole pages.',
        ),
    ],
    'Postgres commits synchronously, is up to date and passes signals.',
  );
}

async function failover(db: Sql): Promise<Finding[]> {
  const wanted = await setting(db, 'synchronous_standby_names');
  const { rows } = await sql<{ name: string; state: string | null }>`
    select application_name as name, sync_state as state from pg_stat_replication
    where state is distinct from 'backup'`.execute(db);
  if (rows.some(({ state }) => state === null))
    return [unchecked('This role cannot see the state of the standbys.', 'Grant it pg_monitor.')];
  const named = (...states: (string | null)[]): string[] =>
    rows.filter(({ state }) => states.includes(state)).map(({ name }) => name);
  const [inStep, lagging] = [named('sync', 'quorum'), named('async', 'potential').join(', ')];

  if (wanted === '' && rows.length === 0)
    return [ok('Postgres reports no standby. One that you add must be synchronous.')];
  if (wanted === '') {
    const detail = `No commit waits for ${lagging}, so a failover can lose records and repeat writes.`;
    return [fault(detail, 'Name it in synchronous_standby_names.')];
  }
  const count = Number(/^\s*(?:(?:any|first)\s+)?(\d+)\s*\(/i.exec(wanted)?.[1] ?? 1);
  if (inStep.length < count) {
    const detail = `Commits wait for ${count} of the standbys "${wanted}", and ${inStep.length} are in step.`;
    return [fault(detail, 'Bring a standby back. Never cancel a COMMIT that waits for one.')];
  }
  return orOk(
    [
      lagging !== '' && warning(`No commit waits for ${lagging}.`, 'Never fail over to it.'),
      inStep.length > count &&
        warning(
          `A commit waits for only ${count} of ${inStep.join(', ')}.`,
          'Fail over only to the one that is furthest ahead.',
        ),
      (await setting(db, 'synchronous_commit')) === 'remote_write' &&
        warning(
          "With remote_write, a commit does not wait for the standby's disk.",
          'Set synchronous_commit = on.',
        ),
    ],
    `Every commit waits for ${inStep.join(', ')}.`,
  );
}

async function appendOnly(db: Sql): Promise<Finding[]> {
  const { rows } = await sql<{ name: string }>`
    select name from unnest(${LEDGER_TABLES}::text[]) as name
    where not exists (select from pg_trigger
      where tgrelid = to_regclass(name) and tgname = 'append_only' and tgenabled in ('O', 'A'))`.execute(
    db,
  );
  return orOk(
    rows.map(({ name }) =>
      fault(
        `No trigger keeps ${name} from being changed.`,
        `Find out who did that, then run: alter table ${name} enable trigger append_only`,
      ),
    ),
    "Triggers keep the ledger's tables append-only.",
  );
}
