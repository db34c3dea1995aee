import type { VNode } from 'preact';
import type { LedgerRecord, Step } from '../../../../core/ledger/record.ts';
import { CAUSES, GATES, type Gate, type Reason } from '../../../../core/problems/catalogue.ts';
import { gateName } from '../parts/format.ts';
import { toneOf } from '../parts/layout.tsx';
import { Text } from '../parts/text.tsx';

const WAYS: Readonly<Record<string, string>> = {
  'not-required': 'Not required',
  standing: 'Consent given in advance',
  'replay-only': 'A retry needs none',
  schema: 'The body fits its schema',
  shadow: 'Rehearsed on a copy',
  'dry-run': 'Rehearsed by a dry run',
};
const SIGNS: Readonly<Record<string, string>> = { good: '✓', bad: '✕', wary: '!' };

/** A request's way through the gates, from the last of its records. */
export function Timeline({ last }: { last: LedgerRecord }): VNode {
  const { trace, kind, decision, reason } = last;
  const isStopped = kind === 'decision' && decision !== 'allow';
  const told = isStopped && CAUSES[reason as Reason]?.detail;
  return (
    <>
      <ol class="timeline" aria-label="Way through the gates">
        {GATES.map((gate) => {
          const [word, how] = passage(
            last,
            gate,
            trace.find((step) => step.gate === gate),
          );
          return (
            <li class={toneOf(word)}>
              <span class="dot" aria-hidden="true">
                {SIGNS[toneOf(word)]}
              </span>
              <strong>{gateName(gate)}</strong>
              <span>{word}</span>
              <small class="muted">
                <Text of={how} />
              </small>
            </li>
          );
        })}
      </ol>
      {told && (
        <p class={`notice ${toneOf(decision ?? '')}`}>
          <span>
            <strong>{reason}:</strong> {told}
          </span>
        </p>
      )}
    </>
  );
}

function passage(
  last: LedgerRecord,
  gate: Gate,
  step: Step | undefined,
): [word: string, how?: string] {
  const { kind, reason, rule, status, principal, approvedBy = [] } = last;
  if (kind === 'approval' && gate === 'approval')
    return last.decision ? [reason ?? last.decision] : ['pending', 'Held for people to decide'];
  const isAdmitted = kind === 'decision' && last.decision === 'allow' && reason !== 'rehearsal';
  if (!step) return [isAdmitted ? 'not needed' : 'not reached'];
  if (step.decision !== 'allow')
    return [step.decision, gate === 'policy' && rule ? `By the rule ${rule}` : (reason ?? '')];
  if (gate === 'ingress') return ['allow', `Identified as ${principal}`];
  if (gate === 'policy') return ['allow', rule ? `By the rule ${rule}` : ''];
  if (gate === 'arbitration')
    return [status ?? 'allow', reason ?? (status ? 'The upstream answered' : 'Sent on')];
  if (step.reason === 'approved') return ['allow', `Approved by ${approvedBy.join(', ')}`];
  return ['allow', WAYS[step.reason ?? ''] ?? step.reason];
}
