import { readdirSync, readFileSync } from 'node:fs';

/** Linux counts CPU time in hundredths of a second. */
const TICK_MICROSECONDS = 10_000;

/** User and system time so far of these processes and their children, living or ended. */
export function cpuMicroseconds(pids: readonly (number | undefined)[]): number {
  let ticks = 0;
  for (const name of readdirSync('/proc').filter((entry) => /^\d+$/.test(entry))) {
    const [, parent, ...rest] = statOf(name);
    if (!pids.includes(Number(name)) && !pids.includes(parent)) continue;
    ticks += rest.slice(9, 13).reduce((sum, part) => sum + part, 0);
  }
  return ticks * TICK_MICROSECONDS;
}

/** The fields after the command's name. None for a process that has just ended. */
function statOf(pid: string): number[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    return stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .map(Number);
  } catch {
    return [];
  }
}
