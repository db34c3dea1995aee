import type { Command } from 'commander';

export function addStartCommands(program: Command, _config: Command): void {
  program.command('init').description('write a starter ./norngate.yaml');
}
