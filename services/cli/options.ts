import { InvalidArgumentError, Option, type Command } from 'commander';

/** Adds the options of a command that calls Asgard. */
export function asClient(
  command: Command,
  aboutToken = "an API key or a token, or NORNGATE_TOKEN (default: a local stack's admin token)",
): Command {
  return command
    .option('--url <url>', "Asgard's address, or NORNGATE_URL (default: a local stack)")
    .option('--ca <file>', "the authority of Asgard's certificate, or NORNGATE_CA")
    .option('--token <token>', aboutToken)
    .addOption(new Option('--state-dir <dir>', 'the folder of that local stack').conflicts('url'))
    .addOption(outputOption());
}

export function outputOption(): Option {
  return new Option('--output <format>').choices(['table', 'json']).default('table');
}

export function countUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Use 1 to ${most}.`);
  };
}
