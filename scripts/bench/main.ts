import { readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { issueSvid } from '../../services/cli/stack/certificates.ts';
import { Child } from '../../services/cli/stack/child.ts';
import { findEnvoy } from '../../services/cli/stack/envoy-binary.ts';
import { randomPort } from '../../services/cli/stack/ports.ts';
import { envoyProgram } from '../../services/cli/stack/programs.ts';
import { Stack } from '../../services/cli/stack/stack.ts';
import { StateFolder } from '../../services/cli/stack/state-folder.ts';
import { say } from '../../services/cli/terminal.ts';
import { newApiKey } from '../../services/core/identity/api-key.ts';
import { timeChanges } from './changes.ts';
import { cpuMicroseconds } from './cpu.ts';
import { timeHolds } from './holds.ts';
import { startIssuer } from './issuer.ts';
import { Ledger } from './ledger.ts';
import { percentile, runLoad, type Load } from './load.ts';
import { overload, OVERLOAD_COLUMNS } from './overload.ts';
import { scenarios, type Scenario } from './scenarios.ts';
import { gateConfig, SPIFFE_ID, upstreamConfig } from './setup.ts';

const PARTS = ['gate', 'asgard', 'postgres', 'envoy'] as const;
const COLUMNS = [
  'Request',
  'Connections',
  'Per second',
  'p50 ms',
  'p99 ms',
  ...PARTS.map((part) => `${part} µs`),
];

const { values } = parseArgs({
  options: { seconds: { type: 'string', default: '4' }, overload: { type: 'boolean' } },
});
const measureMs = Number(values.seconds) * 1000;
if (!(measureMs > 0)) throw new Error('--seconds takes a positive number');

await StateFolder.useTemporary(async (state) => {
  const upstreamPort = await randomPort();
  const adminSocket = state.socket('upstream-admin');
  const upstreamFile = state.write('upstream.yaml', upstreamConfig(upstreamPort, adminSocket));
  const upstream = new Child(
    envoyProgram(await findEnvoy(say), upstreamFile, adminSocket, 1),
    state.path('upstream.log'),
    () => {},
  );
  await upstream.start();

  const apiKey = newApiKey();
  state.write('secrets/token', newApiKey());
  const issuer = await startIssuer();
  const setup = { upstreamPort, issuerUrl: issuer.url, apiKey };
  const config = state.write('norngate.yaml', gateConfig(setup));
  const stack = new Stack(state, {
    config,
    replicas: 1,
    randomPorts: true,
    say: (line) => line.startsWith('Snapshot') || say(line),
  });
  await stack
    .run(async (info) => {
      say(
        `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}. CPU is per request.\n`,
      );
      const ledger = new Ledger(info);

      const svid = await issueSvid(state.path(), SPIFFE_ID, state.path('svid'));
      const tls = {
        ca: readFileSync(info.ca),
        cert: readFileSync(svid.cert),
        key: readFileSync(svid.key),
      };
      const all = scenarios(apiKey, issuer.tokens, tls);
      const loadOf = (name: string): Load => ({
        ...(all.find((scenario) => scenario.name === name) as Scenario),
        port: Number(new URL(info.gateway).port),
        ms: measureMs,
      });
      const columns = values.overload ? OVERLOAD_COLUMNS : COLUMNS;
      printRow(columns);
      printRow(columns.map(() => '---'));
      if (values.overload) {
        for (const name of ['write', 'write, rehearsed', 'read']) {
          await runLoad(loadOf(name));
          printRow([name, ...(await overload(loadOf(name), stack.children.gate[0]?.pid))]);
        }
        return;
      }
      for (const scenario of all) {
        const port =
          scenario.records === 0
            ? upstreamPort
            : Number(new URL(scenario.tls ? info.mesh : info.gateway).port);
        printRow(await measure(stack, ledger, scenario, port));
      }
      say('\nHeld requests, ms:');
      printTimes(await timeHolds(info, ledger, loadOf('read'), apiKey));
      say('\nFrom a saved file to the first request that passes by it, longest ms:');
      for (const crowd of [0, 1000, 10_000]) {
        const ms = await timeChanges(state, info, { ...setup, crowd });
        printTimes([[`${crowd} more rules and principals`, ms]]);
      }
    })
    .finally(() => upstream.stop());
});
process.exit();

async function measure(
  stack: Stack,
  ledger: Ledger,
  scenario: Scenario,
  port: number,
): Promise<string[]> {
  const cpuOfParts = (): number[] =>
    PARTS.map((part) => cpuMicroseconds(stack.children[part].map(({ pid }) => pid)));
  await runLoad({ ...scenario, port, ms: measureMs / 2 });

  const sizeBefore = await ledger.size();
  const cpuBefore = cpuOfParts();
  const startedAt = performance.now();
  const times = await runLoad({ ...scenario, port, ms: measureMs });
  const seconds = (performance.now() - startedAt) / 1000;
  // Reading the ledger drains the sequencer, so its work is counted. The last reading is a record too.
  const recorded = (await ledger.size()) - sizeBefore - 1;
  const cpu = cpuOfParts().map((used, at) => (used - (cpuBefore[at] ?? 0)) / times.length);
  if (recorded !== times.length * scenario.records) {
    throw new Error(`${times.length} requests (${scenario.name}) left ${recorded} records`);
  }

  const rate = (times.length / seconds).toFixed(0);
  return [
    scenario.name,
    String(scenario.connections),
    rate,
    ...[0.5, 0.99].map((share) => percentile(times, share).toFixed(2)),
    ...cpu.map((used) => used.toFixed(0)),
  ];
}

function printRow([name = '', ...figures]: readonly string[]): void {
  say(`| ${[name.padEnd(16), ...figures.map((figure) => figure.padStart(11))].join(' | ')} |`);
}

function printTimes(times: readonly [what: string, ms: number][]): void {
  for (const [what, ms] of times) say(`  ${what.padEnd(36)}${ms.toFixed(1)}`);
}
