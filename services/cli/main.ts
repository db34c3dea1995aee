#!/usr/bin/env node
// Each command loads its code when it is called, so that a gate carries none of the others'.
import { readFileSync } from 'node:fs';
import { Argument, Command, CommanderError, InvalidArgumentError } from 'commander';
import { packageFile } from '../core/runtime/package-file.ts';
import { UsageError } from '../core/runtime/usage-error.ts';
import type { RenderOptions } from './commands.ts';
import type { Service } from './serve.ts';
import { printable } from './terminal.ts';
import type { UpOptions } from './up.ts';

const MAX_REPLICAS = 16;

const { version, description } = JSON.parse(
  readFileSync(packageFile('package.json'), 'utf8'),
) as Record<'version' | 'description', string>;
const program = new Command('norngate').description(description).version(version).exitOverride();
const commands = (): Promise<typeof import('./commands.ts')> => import('./commands.ts');

program
  .command('up')
  .description('run the whole product on loopback, until Ctrl-C')
  .option('--config <path>', 'a YAML file, or a folder of them (default: the example)')
  .option('--secrets <dir>', 'the folder of secrets (default: secrets/ beside the configuration)')
  .option('--state-dir <dir>', 'keys, database and logs (default: ~/.local/state/norngate)')
  .option('--replicas <n>', 'how many gates to run', parseReplicas, 1)
  .option('--random-ports', 'move every port; stack.json says where')
  .action(async (options: UpOptions) => (await import('./up.ts')).up(options));

program
  .command('demo')
  .description('tour the five gates on a stack of its own')
  .action(async () => (await import('./demo/demo.ts')).demo());

program
  .command('serve')
  .description('run one service, set by NORNGATE_* variables')
  .addArgument(
    new Argument('<service>', 'gate is authz and commit in one').choices([
      'authz',
      'commit',
      'gate',
      'asgard',
    ]),
  )
  .action(async (service: Service) => (await import('./serve.ts')).serve(service));

program
  .command('migrate')
  .description('bring the database at NORNGATE_DATABASE_URL up to date')
  .option('--config <path>', 'also put this configuration in force')
  .action(async (options: { config?: string }) => (await commands()).migrateDatabase(options));

program
  .command('config')
  .description('check a configuration')
  .command('validate <path>')
  .description('check a YAML file, or a folder of them, offline')
  .action(async (path: string) => (await commands()).validateConfig(path));

program
  .command('apikey')
  .description('make API keys')
  .command('new')
  .description('print a new key beside its hash')
  .action(async () => (await commands()).printApiKey());

program
  .command('envoy')
  .description("make Envoy's configuration")
  .command('render')
  .description("print Envoy's configuration, which holds no secret")
  .addArgument(new Argument('<position>', 'where this Envoy stands').choices(['gateway']))
  .requiredOption('--config <path>', 'a YAML file, or a folder of them')
  .option('--listen <ip:port>', 'where agents connect', '127.0.0.1:8080')
  .option('--tls-cert <file>', 'serve HTTPS with this certificate')
  .option('--tls-key <file>', "that certificate's key")
  .option('--socket <paths...>', 'the socket of each gate', ['/run/norngate/gate.sock'])
  .option('--commit-socket <paths...>', 'those of commit, where it runs apart from authz')
  .action(async (_position: string, options: RenderOptions) =>
    (await commands()).printEnvoyConfig(options),
  );

function parseReplicas(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_REPLICAS) return Number(text);
  throw new InvalidArgumentError(`Use 1 to ${MAX_REPLICAS}.`);
}

/** 1 is a negative answer, and 2 a wrong call. */
function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  // A failed system call names its cause and its file or address.
  const isUsers = error instanceof UsageError || (error instanceof Error && 'syscall' in error);
  console.error(isUsers ? printable(error.message) : error);
  return error instanceof UsageError ? error.exitCode : isUsers ? 2 : 1;
}

const exitCode = await program.parseAsync().then(() => 0, report);
// Output to a pipe may still be on its way.
await new Promise((resolve) => process.stdout.write('', resolve));
process.exit(exitCode);
