// No runtime ends a process when its client leaves, or tells its id inside the container. So each
// command runs under a marked shell, by which it is found again. Its words are only ever arguments.
import type { Size } from './adapter.ts';

const MARK = 'NORNGATE_STREAM';

/** The shell stays as the session's leader, whatever the command does to its own environment. */
export function marked(id: string, command: readonly string[], size?: Size): string[] {
  // A resize through the API would come too late for a program that asks at once.
  const sizing = size ? `stty rows ${size.rows} cols ${size.columns} 2>/dev/null; ` : '';
  const script = `${sizing}trap : INT QUIT; (exec "$@"); exit $?`;
  return [
    'env',
    `${MARK}=${id}`,
    ...(size ? ['TERM=xterm'] : []),
    'sh',
    '-c',
    script,
    'sh',
    ...command,
  ];
}

/** All at once, or a shell would go on to its next command. Again, for what was forked meanwhile. */
const KILL_MARKED = `
mark=$1
command -v grep >/dev/null || exit 127
for round in 1 2 3 4 5 6 7 8; do
  marked=$(grep -ls "$mark" /proc/[0-9]*/environ)
  [ -n "$marked" ] || exit 0
  pids=
  for file in /proc/[0-9]*/stat; do
    read -r line < "$file" || continue
    set -- \${line%% *} \${line##*) }
    case $marked in */$1/* | */$5/*) pids="$pids $1" ;; esac
  done
  kill -KILL $pids
done 2>/dev/null
exit 1`;

/** Kills each marked process, and each in a session that one of them leads. Exits 0 once none is left. */
export function killMarked(id: string): string[] {
  return ['sh', '-c', KILL_MARKED, 'sh', `${MARK}=${id}`];
}
