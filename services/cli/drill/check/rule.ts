import type { Facts } from './facts.ts';

export interface Rule {
  readonly name: string;
  readonly title: string;
  /** Reports each violation, and returns how many of what it has checked. */
  readonly check: (facts: Facts, violation: (what: string) => void) => Record<string, number>;
}
