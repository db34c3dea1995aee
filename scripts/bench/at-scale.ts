// The ledger at 100,000 and at 1,000,000 records. They are committed as a gate commits them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync } from 'node:fs';
import { sql } from 'kysely';
import { Stack, type StackInfo } from '../../services/cli/stack/stack.ts';
import { StateFolder } from '../../services/cli/stack/state-folder.ts';
import { say, table } from '../../services/cli/terminal.ts';
import { loadConfig } from '../../services/core/config/load.ts';
import { newApiKey } from '../../services/core/identity/api-key.ts';
import { packageFile } from '../../services/core/runtime/package-file.ts';
import { Database } from '../../services/core/store/database.ts';
import { Journal } from '../../services/core/store/journal.ts';
import { Keyring } from '../../services/core/store/keyring.ts';
import { timeConsole } from './console.ts';
import { CROWD, entriesOf } from './history.ts';
import { Ledger } from './ledger.ts';
import { gateConfig } from './setup.ts';

const SIZES = [100_000, 1_000_000];
const IN_FLIGHT = 256;
const PLANNED = 100_000;

type Figure = [what: string, value: number];

await StateFolder.useTemporary(async (state) => {
  state.write('secrets/token', newApiKey());
  const text = gateConfig({
    upstreamPort: 1,
    issuerUrl: 'https://issuer.invalid',
    apiKey: newApiKey(),
    crowd: CROWD,
  });
  const config = state.write('norngate.yaml', text);
  state.write(
    'changed.yaml',
    text.replaceAll(
      'resource.id !=',
      '(action == "read" || request.body.amount < 400) && resource.id !=',
    ),
  );
  const stack = new Stack(state, { config, replicas: 1, randomPorts: true, say });
  await stack.run(async (info) => {
    const database = new Database(info.databaseUrl);
    const journal = new Journal(database, new Keyring(state.path('keyring')));
    const snapshot = loadConfig(config);
    const columns: Figure[][] = [];
    let [serial, records] = [0, 0];
    for (const size of SIZES) {
      const write = async (): Promise<void> => {
        while (records < size) {
          for (const entry of entriesOf(snapshot, ++serial)) {
            records++;
            await journal.record(entry);
          }
        }
      };
      await Promise.all(Array.from({ length: IN_FLIGHT }, write));
      columns.push([
        ...(await measure(state, info)),
        ['Asgard, peak MB', peakMegabytes(stack.children.asgard[0]?.pid)],
        ...(await bytesPerRecord(database, records)),
        ...(await timeConsole(info, database)),
      ]);
    }
    const rows = (columns[0] ?? []).map(([what], at) => [
      what,
      ...columns.map((column) => column[at]?.[1].toFixed(1) ?? ''),
    ]);
    say(table([['Records', ...SIZES.map(String)], ...rows]));
  });
});
process.exit();

async function measure(state: StateFolder, info: StackInfo): Promise<Figure[]> {
  const ledger = new Ledger(info);
  const size = await ledger.size();
  const calls = (await ledger.timeCalls()).map(([call, ms]): Figure => [`${call}, ms`, ms]);
  const local = ['--state-dir', state.path()];
  await run(['keys', '--output', 'json', ...local], state.path('keys.json'));
  const exported = await run(['audit', 'export', ...local], state.path('export.jsonl'));
  const verified = await run(
    ['audit', 'verify', state.path('export.jsonl'), '--keys', state.path('keys.json')],
    state.path('verified'),
  );
  const planned = await run(
    [
      'config',
      'plan',
      state.path('changed.yaml'),
      '--limit',
      String(PLANNED),
      '--output',
      'json',
      ...local,
    ],
    state.path('plan.json'),
  );
  const { requests, flipped, unjudged } = JSON.parse(
    readFileSync(state.path('plan.json'), 'utf8'),
  ) as Record<'requests' | 'flipped' | 'unjudged', number>;
  if (flipped === 0 || unjudged > 0)
    throw new Error(`the plan flipped ${flipped} and left ${unjudged} unjudged`);
  return [
    ...calls,
    ['export, records a second', size / exported.seconds],
    ['export, peak MB', exported.megabytes],
    ['verify, records a second', size / verified.seconds],
    ['verify, peak MB', verified.megabytes],
    ['plan, requests', requests],
    ['plan, seconds', planned.seconds],
  ];
}

/** A command as a user runs it, with the time that Node takes to start. */
async function run(
  args: readonly string[],
  output: string,
): Promise<{ seconds: number; megabytes: number }> {
  const startedAt = performance.now();
  const child = spawn(process.execPath, [packageFile('dist/services/cli/main.js'), ...args], {
    stdio: ['ignore', openSync(output, 'w'), 'inherit'],
  });
  let megabytes = 0;
  const watch = setInterval(() => (megabytes = Math.max(megabytes, peakMegabytes(child.pid))), 50);
  const [status] = (await once(child, 'exit').finally(() => clearInterval(watch))) as [number];
  if (status !== 0) throw new Error(`${args.join(' ')} ended with ${status}`);
  return { seconds: (performance.now() - startedAt) / 1000, megabytes };
}

function peakMegabytes(pid: number | undefined): number {
  return (
    Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024
  );
}

async function bytesPerRecord(database: Database, records: number): Promise<Figure[]> {
  const { rows } = await database.run((db) =>
    sql<{ name: string; bytes: string }>`
      select name, pg_total_relation_size(name) as bytes
      from unnest('{ledger_segments,payloads,ledger_blocks,ledger_subtrees}'::text[]) as name`.execute(
      db,
    ),
  );
  return rows.map(({ name, bytes }) => [`${name}, bytes a record`, Number(bytes) / records]);
}
