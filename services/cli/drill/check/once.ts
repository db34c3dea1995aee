import type { Visit } from '../evidence.ts';
import { REALMS } from '../workload.ts';
import type { Facts } from './facts.ts';
import type { Rule } from './rule.ts';

export const once: Rule = {
  name: 'once',
  title: 'No key acted twice',
  check(facts, violation) {
    let effects = 0;
    for (const [number, { realm }] of facts.evidence.writes.entries()) {
      const acted = facts.effectsOf(number).map(({ requestId }) => requestId);
      effects += acted.length;
      // A second delivery is wrong even where, by luck, the first had no effect.
      const risky = (facts.arrivalsByWrite.get(number) ?? [])
        .filter((visit) => !isKnownHarmless(facts, visit))
        .map(({ requestId }) => requestId);
      if (acted.length > 1) violation(`Write ${number} acted as ${acted.join(' and as ')}.`);
      else if (risky.length > 1 && !REALMS[realm].honoursKeys)
        violation(`Write ${number} was sent again, though ${risky[0]} might have acted.`);
    }
    return { keys: facts.evidence.writes.length, effects };
  },
};

/** The upstream said that it did not look at it, or the operator that it failed. */
function isKnownHarmless(facts: Facts, { requestId, result }: Visit): boolean {
  const outcome = facts.outcomeOf(requestId);
  return outcome ? facts.isFreed(outcome) : result === 'declined';
}
