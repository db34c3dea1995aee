import type { Dice } from './dice.ts';

/** Uneven, so that the agents reach their limits at different times. */
export const AGENT_SHARES = { huginn: 5, muninn: 3, ratatoskr: 2 };

export const REALMS = {
  direct: { delivery: 'gate', honoursKeys: false },
  'direct-keyed': { delivery: 'gate', honoursKeys: true },
  mesh: { delivery: 'envoy', honoursKeys: false },
  'mesh-keyed': { delivery: 'envoy', honoursKeys: true },
} as const;
export type RealmName = keyof typeof REALMS;
export const REALM_NAMES = Object.keys(REALMS) as RealmName[];

/** In percent. Accounts are rehearsed, payments count against a limit, and refunds need approval. */
const TYPE_SHARES = { order: 68, seat: 8, account: 12, payment: 11, refund: 1 };
export type ResourceType = keyof typeof TYPE_SHARES;

/** How many there are of each in a realm. The seats are the hot ones. An order is written once. */
const POPULATION: Partial<Record<ResourceType, number>> = { seat: 4, account: 100 };
const MAX_AMOUNT = 100;
const MAX_WORK_MS = 20;

/** What is to become of a write. It stands in the body, where the upstream and the approver read it. */
export type Fate = 'fine' | 'streamed' | 'huge' | 'rejected' | 'forbidden' | 'denied' | 'ignored';
const FATES: Readonly<Record<ResourceType, Partial<Record<Fate, number>>>> = {
  order: { fine: 87.8, streamed: 10, huge: 0.2, rejected: 2 },
  seat: { fine: 90, streamed: 10 },
  account: { fine: 95, forbidden: 5 },
  payment: { fine: 98, rejected: 2 },
  refund: { fine: 70, denied: 15, ignored: 15 },
};

export interface Body {
  /** Tells the upstream which write this is, whatever the gate makes of its key. */
  readonly write: number;
  readonly amount: number;
  readonly fate: Fate;
  readonly workMs: number;
}

/** One action that an agent wants, under one key. */
export interface Write {
  readonly agent: keyof typeof AGENT_SHARES;
  readonly realm: RealmName;
  readonly type: ResourceType;
  /** Absent for a write to a collection. */
  readonly id?: string;
  readonly body: Body;
  /** How many are sent at once on the first try. */
  readonly copies: number;
}

export function planWrite(dice: Dice, write: number, type = dice.pick(TYPE_SHARES)): Write {
  const population = POPULATION[type];
  const isCollection = type === 'payment' || type === 'refund';
  return {
    agent: dice.pick(AGENT_SHARES),
    realm: REALM_NAMES[dice.below(REALM_NAMES.length)] as RealmName,
    type,
    id: isCollection ? undefined : String(population ? dice.below(population) : write),
    body: {
      write,
      amount: 1 + dice.below(MAX_AMOUNT),
      fate: dice.pick(FATES[type] as Record<Fate, number>),
      workMs: dice.below(MAX_WORK_MS),
    },
    copies: Number(dice.pick({ 1: 90, 2: 7, 4: 3 })),
  };
}

/** One that nothing but a fault keeps from succeeding. */
export function plainWrite(dice: Dice, write: number): Write {
  const planned = planWrite(dice, write, 'order');
  return { ...planned, body: { ...planned.body, fate: 'fine' }, copies: 1 };
}

export function pathOf({ realm, type, id }: Write): string {
  return id === undefined ? `/${realm}/${type}` : `/${realm}/${type}/${id}`;
}

export interface Allowances {
  /** The sum of one agent's payments. */
  readonly limit: number;
  /** How often the approver may be asked. */
  readonly budget: number;
}

/** Less than a run of this many writes asks for, so that both run out while faults still come. */
export function allowancesFor(writes: number): Allowances {
  const expected = (type: ResourceType): number => (writes * TYPE_SHARES[type]) / 100;
  return {
    limit: Math.ceil(((expected('payment') * MAX_AMOUNT) / 2) * 0.27),
    budget: Math.ceil(expected('refund') * 0.7),
  };
}
