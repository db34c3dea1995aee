// An answer as its caller's client needs it. What is stored is the upstream's own.
import { originsOf, withOwnLinks } from '../core/dialects/links.ts';
import { renumbered, withOwnSession } from '../core/dialects/mcp.ts';
import { inDialect } from '../core/dialects/refusals.ts';
import type { Reason } from '../core/problems/catalogue.ts';
import { problemAnswer, Refusal } from '../core/problems/refusal.ts';
import { headerOf, type Answer, type Head } from '../core/request/answer.ts';
import type { Intent } from '../core/request/intent.ts';
import type { Keyring } from '../core/store/keyring.ts';

const MAY_HAVE_RUN: readonly Reason[] = [
  'outcome-unknown',
  'database-unavailable',
  'overloaded',
  'internal-error',
];

export function presentHead<T extends Head>(keyring: Keyring, intent: Intent, head: T): T {
  const linked = intent.realm.rewriteLinks ? withOwnLinks(head, originsOf(intent)) : head;
  return intent.realm.protocol === 'mcp' ? withOwnSession(linked, keyring, intent) : linked;
}

export function present(keyring: Keyring, intent: Intent, answer: Answer): Answer {
  const { realm, request, action } = intent;
  if (answer.problem) {
    const isKeyless = action !== 'read' && !request.headers.has('idempotency-key');
    return inDialect(isKeyless ? withoutRetry(answer) : answer, realm, request);
  }
  const id = headerOf(answer, 'idempotent-replayed') && intent.mcp?.().id;
  return presentHead(keyring, intent, id === undefined ? answer : renumbered(answer, id));
}

/** Clients such as kubectl send a write again on Retry-After, and without a key it would act again. */
function withoutRetry(answer: Answer): Answer {
  const { problem, headers } = answer;
  if (!problem || !MAY_HAVE_RUN.includes(problem.refusal.reason)) return answer;
  const { reason, type } = problem.refusal;
  const detail =
    'The write may have taken effect. Find out before you send it again: without a key, it would act again.';
  return {
    ...problemAnswer(new Refusal(reason, { type, detail }), problem.requestId),
    headers: headers.filter(([name]) => name !== 'retry-after'),
  };
}
