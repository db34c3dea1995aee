import { admitted } from './admitted.ts';
import { answered } from './answered.ts';
import { counted } from './counted.ts';
import type { Facts } from './facts.ts';
import { finished } from './finished.ts';
import { inTurn } from './in-turn.ts';
import { once } from './once.ts';
import { rolledBack } from './rolled-back.ts';
import { verified } from './verified.ts';

const RULES = [once, admitted, answered, inTurn, counted, verified, finished, rolledBack];
const MAX_EXAMPLES = 5;

export interface Verdict {
  readonly name: string;
  readonly title: string;
  readonly checked: Readonly<Record<string, number>>;
  readonly violations: number;
  readonly examples: readonly string[];
}

/** A pure function of the evidence. No rule takes more than a few passes over it. */
export function check(facts: Facts): Verdict[] {
  return RULES.map(({ name, title, check: checkRule }) => {
    const found: string[] = [];
    const checked = checkRule(facts, (what) => found.push(what));
    return {
      name,
      title,
      checked,
      violations: found.length,
      examples: found.slice(0, MAX_EXAMPLES),
    };
  });
}
