import type { Command } from 'commander';

export function addDrillCommands(program: Command): void {
  program.command('drill').description('put the guarantees to the test');
}
