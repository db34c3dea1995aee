import { auditReplay } from './audit-replay.ts';
import { configApply } from './config-apply.ts';
import { configPlan } from './config-plan.ts';
import { ledgerAcknowledge } from './ledger-acknowledge.ts';
import type { Operation } from './operation.ts';
import { outcomeResolve } from './outcome-resolve.ts';
import { sandboxReopen } from './sandbox-reopen.ts';
import { subjectErase } from './subject-erase.ts';
import { trustRotate } from './trust-rotate.ts';

export const OPERATIONS: readonly Operation[] = [
  auditReplay,
  configApply,
  configPlan,
  ledgerAcknowledge,
  outcomeResolve,
  sandboxReopen,
  subjectErase,
  trustRotate,
];
