// Verdicts without a running gate. Every judgement here is a call of what the gates call.
import type { Rule } from '../config/rule-schema.ts';
import type { Snapshot } from '../config/snapshot.ts';
import type { Principal } from '../identity/caller.ts';
import type { Pseudonym } from '../ledger/naming.ts';
import { newTrail } from '../ledger/record.ts';
import type { Gate, Reason } from '../problems/catalogue.ts';
import { Refusal } from '../problems/refusal.ts';
import { checkWrite } from '../rehearsal/rehearse.ts';
import type { GatedRequest, Intent } from '../request/intent.ts';
import type { Condition } from './condition.ts';
import { evaluateRules, evaluatorFor, type Evaluate, type Permit } from './evaluate.ts';
import { RequestFacts } from './facts.ts';
import { locate } from './locate.ts';
import type { Selector } from './rule-index.ts';

export const VERDICTS = ['allow', 'deny', 'approval'] as const;

export interface Question {
  /** May refuse, as G0 does with claims that stand for nobody. */
  readonly identify: () => Principal;
  readonly request: GatedRequest;
}

export type Evaluation = { readonly expression: string } & (
  { readonly value: boolean | number } | { readonly error: string }
);

export interface RuleFinding {
  readonly name: string;
  readonly effect: Rule['effect'];
  readonly applies: boolean;
  /** The selectors that do not match. Where there is one, no expression is evaluated. */
  readonly missed: readonly Selector[];
  readonly when?: Evaluation;
  readonly standing?: Evaluation;
  readonly sum?: Evaluation;
}

export interface Explanation {
  readonly verdict: (typeof VERDICTS)[number];
  /** The rule that the ledger would name. */
  readonly rule: string | null;
  readonly gate: Gate | null;
  readonly reason: Reason | null;
  /** What a denied caller is told. */
  readonly detail: string | null;
  readonly principal: string | null;
  readonly realm: string | null;
  readonly resource: string | null;
  readonly action: string | null;
  readonly approvals: Permit['requirements'];
  readonly limits: Permit['limits'];
  /** Whether a sandbox, which needs the upstream, could still refuse it. */
  readonly isRehearsed: boolean;
  /** Every rule, in order. None if the rules did not see the request, or ran out of time. */
  readonly rules: readonly RuleFinding[];
}

/** Leaves out what needs state or an upstream: running totals, budgets and the rehearsal. */
export function explain(
  snapshot: Snapshot,
  { identify, request }: Question,
  pseudonym?: Pseudonym,
): Explanation {
  const trail = newTrail(snapshot.hash);
  let intent: Intent | undefined;
  let permit: Permit | undefined;
  let refusal: Refusal | undefined;
  try {
    const caller = identify();
    trail.principal = caller.name;
    intent = locate(snapshot, request, caller, trail, pseudonym);
    permit = evaluateRules(intent);
    if (intent.action !== 'read') checkWrite(intent);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    refusal = error;
  }
  const granted = refusal ? undefined : permit;
  return {
    verdict: !granted ? 'deny' : granted.requirements.length > 0 ? 'approval' : 'allow',
    rule: refusal?.options.rule ?? permit?.rule ?? null,
    gate: refusal?.gate ?? null,
    reason: refusal?.reason ?? null,
    detail: refusal?.message ?? null,
    principal: trail.principal,
    realm: trail.realm,
    resource: trail.resource,
    action: trail.action,
    approvals: granted?.requirements ?? [],
    limits: granted?.limits ?? [],
    isRehearsed:
      granted !== undefined && intent?.action !== 'read' && intent?.resource.sandbox !== undefined,
    rules: intent && refusal?.reason !== 'policy-timeout' ? findings(intent) : [],
  };
}

/** A decision ends at the first error. This goes on, so that an author sees them all. */
function findings(intent: Intent): RuleFinding[] {
  const { rules, ruleIndex } = intent.snapshot;
  const evaluate = evaluatorFor(new RequestFacts(intent));
  return ruleIndex.misses(intent).map((missed, position) => {
    const rule = rules[position] as Rule;
    const finding = { name: rule.name, effect: rule.effect, applies: false, missed };
    if (missed.length > 0) return finding;
    const when = attempt(evaluate, rule, rule.when);
    if (when && !('value' in when && when.value)) return { ...finding, when };
    const standing = attempt(evaluate, rule, rule.approval?.standing);
    const sum = intent.action === 'read' ? undefined : attempt(evaluate, rule, rule.limit?.sum);
    return { ...finding, applies: true, when, standing, sum };
  });
}

function attempt(
  evaluate: Evaluate,
  rule: Rule,
  condition: Condition<boolean | number> | undefined,
): Evaluation | undefined {
  if (!condition) return undefined;
  const expression = condition.source;
  try {
    return { expression, value: evaluate(rule, condition) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { expression, error: (error.cause instanceof Error ? error.cause : error).message };
  }
}
