// Every fault comes from outside: a signal, a socket, or a file. The product has no switch for any.
import { setTimeout as sleep } from 'node:timers/promises';
import { LEASE_MARGIN_MS } from '../../core/store/attempt.ts';
import type { Child } from '../stack/child.ts';
import type { Part } from '../stack/stack.ts';
import type { Arena } from './arena.ts';
import { ROUTE_TIMEOUT_MS } from './config.ts';
import type { Mood } from './upstream.ts';

/** Past the four seconds after which Envoy gives up on a gate, and a gate on Postgres. */
const LONGEST_FREEZE_MS = 5000;
const LONGEST_MOOD_MS = 1000;
const SHORTEST_MS = 200;
/** Until another gate has swept up what the frozen one held. */
const PAST_LEASE_MS = ROUTE_TIMEOUT_MS + LEASE_MARGIN_MS + 1500;

/** The seed's choices for one fault. Each is from 0 to 1. */
export interface Luck {
  readonly replica: number;
  readonly length: number;
}

export interface Fault {
  readonly name: string;
  /** How often it comes, once every kind has. Those that take long are rare. */
  readonly weight: number;
  /** Runs before the writes that the fault will meet. */
  readonly prepare?: (arena: Arena) => Promise<void>;
  /** Resolves when the fault ends and recovery can begin. */
  readonly strike: (arena: Arena, luck: Luck) => Promise<unknown> | void;
  /** An operator's part in the recovery. */
  readonly mend?: (arena: Arena) => Promise<void>;
}

type Strike = Fault['strike'];

export const FAULTS: readonly Fault[] = [
  { name: 'a gate killed', weight: 12, strike: kill('gate') },
  { name: 'all gates killed', weight: 4, strike: (arena) => crash(arena.stack.children.gate) },
  { name: 'a gate frozen', weight: 8, strike: freeze('gate') },
  { name: 'a gate frozen past its leases', weight: 1, strike: freeze('gate', PAST_LEASE_MS) },
  { name: 'Asgard killed', weight: 5, strike: kill('asgard') },
  { name: 'Asgard frozen', weight: 4, strike: freeze('asgard') },
  { name: 'Envoy killed', weight: 6, strike: kill('envoy') },
  { name: 'Envoy frozen', weight: 5, strike: freeze('envoy') },
  { name: 'Postgres killed', weight: 6, strike: ({ cluster }) => cluster.crash() },
  {
    name: 'Postgres frozen',
    weight: 6,
    strike: (arena, luck) =>
      arena.cluster.freezeWhile(() => hold(arena, lengthOf(luck, LONGEST_FREEZE_MS))),
  },
  {
    name: 'everything killed',
    weight: 1,
    async strike({ cluster, stack }) {
      const { gate, envoy, asgard } = stack.children;
      await cluster.crash();
      await crash([...gate, ...envoy, ...asgard]);
    },
  },
  {
    name: 'backup restored with its WAL',
    weight: 1,
    prepare: ({ cluster }) => cluster.backUp(),
    strike: ({ cluster }) => cluster.restore({ withWal: true }),
    mend: ({ cluster }) => cluster.start(),
  },
  { name: "callers' connections cut", weight: 6, strike: ({ agents }) => agents.dropConnections() },
  {
    name: "upstream's connections cut",
    weight: 6,
    strike: ({ upstream }) => upstream.dropConnections(),
  },
  {
    name: "Postgres' connections cut",
    weight: 8,
    strike: ({ cluster }) => cluster.dropConnections(),
  },
  {
    name: 'upstream down',
    weight: 4,
    async strike(arena, luck) {
      arena.upstream.refuseConnections();
      await hold(arena, lengthOf(luck, LONGEST_MOOD_MS));
      await arena.upstream.listen();
    },
  },
  { name: 'upstream slow', weight: 4, strike: mood('slow') },
  { name: 'upstream silent', weight: 4, strike: mood('silent') },
  { name: 'upstream failing after it acted', weight: 4, strike: mood('failing') },
  { name: 'upstream declining', weight: 3, strike: mood('declining') },
];

function kill(part: Part): Strike {
  return (arena, luck) => oneOf(arena, part, luck).crash();
}

function crash(children: readonly Child[]): Promise<unknown> {
  return Promise.all(children.map((child) => child.crash()));
}

function freeze(part: Part, ms?: number): Strike {
  return async (arena, luck) => {
    const child = oneOf(arena, part, luck);
    child.signal('SIGSTOP');
    await hold(arena, ms ?? lengthOf(luck, LONGEST_FREEZE_MS));
    child.signal('SIGCONT');
  };
}

function mood(name: Mood): Strike {
  return async (arena, luck) => {
    arena.upstream.mood = name;
    await hold(arena, lengthOf(luck, LONGEST_MOOD_MS));
    arena.upstream.mood = 'well';
  };
}

function oneOf({ stack }: Arena, part: Part, { replica }: Luck): Child {
  const children = stack.children[part];
  return children[Math.floor(replica * children.length)] as Child;
}

/** Mostly short, so that many fit in a run. */
function lengthOf({ length }: Luck, longestMs: number): number {
  return SHORTEST_MS + length ** 3 * (longestMs - SHORTEST_MS);
}

function hold({ stack }: Arena, ms: number): Promise<void> {
  return sleep(ms, undefined, { signal: stack.stopping });
}
