import { Counter } from 'prom-client';
import type { Gate } from '../problems/catalogue.ts';

const decisions = new Counter({
  name: 'norngate_decisions_total',
  help: 'Answers on the gated path, by the deciding gate, its decision and its reason.',
  labelNames: ['gate', 'decision', 'reason'],
});

export function countDecision(gate: Gate | null, decision: string, reason = ''): void {
  decisions.labels(gate ?? '', decision, reason).inc();
}
