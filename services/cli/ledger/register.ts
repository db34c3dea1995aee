import type { Command } from 'commander';

export function addLedgerCommands(_program: Command, _config: Command): void {}
