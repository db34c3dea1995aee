import { appList } from './app-list.ts';
import { auditReplay } from './audit-replay.ts';
import { configApply } from './config-apply.ts';
import { configPlan } from './config-plan.ts';
import { ledgerAcknowledge } from './ledger-acknowledge.ts';
import { ledgerVerify } from './ledger-verify.ts';
import type { Operation } from './operation.ts';
import { operatorIdentity } from './operator-identity.ts';
import { organizationInspect } from './organization-inspect.ts';
import { outcomeResolve } from './outcome-resolve.ts';
import { policyExplain } from './policy-explain.ts';
import { principalResume } from './principal-resume.ts';
import { principalSuspend } from './principal-suspend.ts';
import { providerInspect } from './provider-inspect.ts';
import { providerList } from './provider-list.ts';
import { runtimeCapabilities } from './runtime-capabilities.ts';
import { runtimeList } from './runtime-list.ts';
import { sandboxReopen } from './sandbox-reopen.ts';
import { status } from './status.ts';
import { subjectErase } from './subject-erase.ts';
import { targetList } from './target-list.ts';
import { trustRotate } from './trust-rotate.ts';
import { workspaceList } from './workspace-list.ts';
import { workspaceResolve } from './workspace-resolve.ts';
import { workspaceStatus } from './workspace-status.ts';

/** Discovery, executions, commands and MCP tools are all made from this. */
export const OPERATIONS: readonly Operation[] = [
  appList,
  auditReplay,
  configApply,
  configPlan,
  ledgerAcknowledge,
  ledgerVerify,
  operatorIdentity,
  organizationInspect,
  outcomeResolve,
  policyExplain,
  principalResume,
  principalSuspend,
  providerInspect,
  providerList,
  runtimeCapabilities,
  runtimeList,
  sandboxReopen,
  status,
  subjectErase,
  targetList,
  trustRotate,
  workspaceList,
  workspaceResolve,
  workspaceStatus,
];
