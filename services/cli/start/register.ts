import type { Command } from 'commander';
import { asClient, countUpTo } from '../options.ts';
import type { DoctorOptions } from './doctor/deployment.ts';
import type { InitOptions } from './init/init.ts';

const MAX_WAIT_SECONDS = 600;

export function addStartCommands(program: Command, config: Command): void {
  program
    .command('init')
    .description('write a starter ./norngate.yaml, with keys, cases and a secrets folder')
    .option('--openapi <file>', 'take resources from an OpenAPI 3 or Swagger 2 document')
    .option('--only <prefixes...>', "only the document's paths at or below these")
    .option('--upstream <url>', "the API (default: the document's, or http://127.0.0.1:9000)")
    .option('--upstream-ca <file>', "the private authority of the API's certificate")
    .option('--host <names...>', 'what agents call the gate (default: localhost 127.0.0.1)')
    .option('--dir <dir>', 'where to write', '.')
    .action(async (options: InitOptions) => (await import('./init/init.ts')).init(options));

  asClient(program.command('doctor'))
    .description('check a deployment end to end, and say how to mend what is wrong')
    .option('--config <path>', 'the configuration that should be in force')
    .option('--secrets <dir>', 'or NORNGATE_SECRETS (default: secrets/ beside the configuration)')
    .option('--gateway <url>', "where agents call Envoy (default: a local stack's)")
    .option('--gateway-ca <file>', "the authority of the gateway's certificate")
    .option('--envoy <file>', 'the file that Envoy was started with')
    .option('--probes <urls...>', 'where each gate and each Asgard serves /readyz')
    .option('--as-agent', 'where an agent runs, and as its user: check what it can get round')
    .option('--timeout <seconds>', 'for each check', countUpTo(MAX_WAIT_SECONDS), 10)
    .action(async (options: DoctorOptions) => {
      if (!(await (await import('./doctor/doctor.ts')).doctor(options))) process.exitCode = 1;
    });

  config
    .command('schema')
    .description("print the configuration's JSON Schema, for editors")
    .action(async () => {
      process.stdout.write((await import('./editor-schema.ts')).editorSchemaText());
    });
}
