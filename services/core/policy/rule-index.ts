import { LRUCache } from 'lru-cache';
import type { Rule } from '../config/rule-schema.ts';
import type { Intent } from '../request/intent.ts';

/** What a request offers to each selector. */
const OFFERS = {
  principals: ({ caller }) => [caller.name],
  roles: ({ caller }) => caller.roles,
  tenants: ({ caller }) => [caller.tenant],
  realms: ({ realm }) => [realm.name],
  resources: ({ resource }) => [resource.type],
  actions: ({ action }) => [action],
} satisfies Record<string, (intent: Intent) => readonly string[]>;

export type Selector = keyof typeof OFFERS;
const SELECTORS = Object.keys(OFFERS) as Selector[];

/** Counts the characters of a key and the rules of its answer. Some ten MiB when it is full. */
const CACHE_SIZE = 2 ** 21;

/** The rules that have the same selectors. One that lacks a selector is in no way narrowed by it. */
interface Group {
  readonly positions: number[];
  /** For each of those selectors: by entry, the positions of the rules that list it. */
  readonly listing: Map<Selector, Map<string, Set<number>>>;
}

/**
 * Finds the rules whose selectors match a request. It holds one item for each entry of a selector,
 * and looks only at the rules that the narrowest selector leaves. No index of that size can be
 * narrow for every combination of selectors, so answers are also remembered.
 */
export class RuleIndex {
  readonly #rules: readonly Rule[];
  readonly #groups = new Map<string, Group>();
  readonly #answers = new LRUCache<string, readonly Rule[]>({
    maxSize: CACHE_SIZE,
    sizeCalculation: (rules, key) => key.length + rules.length,
  });

  constructor(rules: readonly Rule[]) {
    this.#rules = rules;
    rules.forEach((rule, position) => {
      const selectors = SELECTORS.filter((selector) => rule[selector]);
      const group = this.#groups.get(selectors.join()) ?? newGroup(selectors);
      this.#groups.set(selectors.join(), group);
      group.positions.push(position);
      for (const [selector, byEntry] of group.listing) {
        for (const entry of rule[selector] ?? [])
          byEntry.set(entry, (byEntry.get(entry) ?? new Set<number>()).add(position));
      }
    });
  }

  /** In the order of the configuration. */
  select(intent: Intent): readonly Rule[] {
    const { caller, realm, resource, action } = intent;
    // No name or role has a space. Two tokens of one subject may carry different roles.
    const key = `${realm.name} ${resource.type} ${action} ${caller.tenant} ${caller.name} ${caller.roles.join(' ')}`;
    let rules = this.#answers.get(key);
    if (!rules) {
      const positions = [...this.#groups.values()].flatMap((group) => search(group, intent));
      rules = positions.toSorted((a, b) => a - b).map((at) => this.#rules[at] as Rule);
      this.#answers.set(key, rules);
    }
    return rules;
  }

  /** For every rule, by position: its selectors that do not match. */
  misses(intent: Intent): Selector[][] {
    const misses = this.#rules.map((): Selector[] => []);
    for (const group of this.#groups.values()) {
      for (const { selector, sets } of matchesOf(group, intent)) {
        for (const at of group.positions) if (!isIn(sets, at)) misses[at]?.push(selector);
      }
    }
    return misses;
  }
}

function newGroup(selectors: readonly Selector[]): Group {
  const listing = new Map(selectors.map((each) => [each, new Map<string, Set<number>>()]));
  return { positions: [], listing };
}

interface Matches {
  readonly selector: Selector;
  readonly sets: readonly Set<number>[];
  readonly size: number;
}

function matchesOf({ listing }: Group, intent: Intent): Matches[] {
  return [...listing].map(([selector, byEntry]) => {
    const offered: readonly string[] = OFFERS[selector](intent);
    const sets = offered.map((entry) => byEntry.get(entry)).filter((set) => set !== undefined);
    return { selector, sets, size: sets.reduce((sum, { size }) => sum + size, 0) };
  });
}

function isIn(sets: Matches['sets'], position: number): boolean {
  return sets.some((set) => set.has(position));
}

function search(group: Group, intent: Intent): number[] {
  const [narrowest, ...others] = matchesOf(group, intent).toSorted((a, b) => a.size - b.size);
  if (!narrowest) return group.positions;
  // A rule may list several of the caller's roles.
  const found = new Set<number>();
  for (const set of narrowest.sets) {
    for (const at of set) if (others.every(({ sets }) => isIn(sets, at))) found.add(at);
  }
  return [...found];
}
