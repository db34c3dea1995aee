import type { Rule } from '../config/rule-schema.ts';
import { Refusal } from '../problems/refusal.ts';
import type { Intent } from '../request/intent.ts';
import { interruptible } from '../runtime/interrupt.ts';
import type { Charge } from '../store/moves.ts';
import type { Condition } from './condition.ts';
import { RequestFacts } from './facts.ts';

/** One rule's demand for human approval. */
export interface Requirement {
  readonly rule: string;
  readonly approvers: readonly string[];
  readonly quorum: number;
  readonly expiresInMs: number;
}

/** A yes from the rules, and what it still depends on. */
export interface Permit {
  readonly rule: string;
  readonly requirements: readonly Requirement[];
  /** Whether consent given in advance stood in for an approval. */
  readonly standing: boolean;
  readonly limits: readonly (Charge & { readonly rule: string })[];
}

export type Evaluate = <T>(rule: Rule, condition: Condition<T>) => T;

/** Evaluates rules' expressions on one request. A failure is a refusal, with the error as its cause. */
export function evaluatorFor(facts: RequestFacts): Evaluate {
  return (rule, condition) => {
    const variables = facts.for(condition);
    try {
      return condition.evaluate(variables);
    } catch (cause) {
      throw Object.assign(new Refusal('condition-error', { rule: rule.name }), { cause });
    }
  };
}

/** Denies unless a rule allows and none denies. All of a request's conditions share one time limit. */
export function evaluateRules(intent: Intent): Permit {
  const facts = new RequestFacts(intent);
  const rules = intent.snapshot.ruleIndex.select(intent);
  let [inputBytes, loops] = [0, false];
  for (const { when, approval, limit } of rules) {
    // Reading the body is no author's doing, so it is not on the clock.
    if (when?.readsBody) facts.for(when);
    for (const condition of [when, approval?.standing, limit?.sum]) {
      if (condition?.readsBody) inputBytes += intent.request.body.length;
      loops ||= condition?.loops === true;
    }
  }
  const check = {
    principal: intent.caller.name,
    inputBytes,
    loops,
    whenLate: 'policy-timeout',
  } as const;
  return interruptible(check, () => judge(intent, rules, evaluatorFor(facts)));
}

/** Every matching allow rule adds its obligations. */
function judge(intent: Intent, rules: readonly Rule[], evaluate: Evaluate): Permit {
  const matching = rules.filter((rule) => !rule.when || evaluate(rule, rule.when));
  const deny = matching.find((rule) => rule.effect === 'deny');
  if (deny) throw new Refusal('denied-by-rule', { rule: deny.name, detail: deny.message });
  const [first] = matching;
  if (!first) throw noRuleFor(intent);

  const requirements: Requirement[] = [];
  const limits: Permit['limits'][number][] = [];
  let standing = false;
  for (const rule of matching) {
    const { name, approval, limit } = rule;
    if (approval?.standing && evaluate(rule, approval.standing)) {
      standing = true;
    } else if (approval) {
      const { approvers, quorum, expiresIn } = approval;
      requirements.push({ rule: name, approvers, quorum, expiresInMs: expiresIn });
    }
    if (limit && intent.action !== 'read') {
      const amount = limit.sum ? evaluate(rule, limit.sum) : 1;
      if (amount < 0) throw new Refusal('limit-negative', { rule: name });
      if (amount > limit.max) {
        const detail = 'This write alone is more than a running total allows. Do not retry it.';
        throw new Refusal('limit-exceeded', { rule: name, detail });
      }
      const owner = limit.by === 'tenant' ? intent.caller.tenant : intent.caller.name;
      const counter = `limit/${name}/${limit.by}/${owner}`;
      limits.push({ rule: name, counter, amount, max: limit.max, windowMs: limit.per });
    }
  }
  return { rule: requirements[0]?.rule ?? first.name, requirements, standing, limits };
}

function noRuleFor({ action, resource }: Intent): Refusal {
  return new Refusal('no-matching-rule', {
    detail: `No rule lets you ${action} resource type '${resource.type}'. Do not retry; ask the operator.`,
  });
}
