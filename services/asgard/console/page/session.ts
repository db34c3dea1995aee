// The only place that holds the credential. It is gone with the page.
import { signal } from '@preact/signals';
import type { Discovery } from '../../machine/wire.ts';
import type { ResultOf } from '../../operations/operation.ts';
import type { operatorIdentity } from '../../operations/operator-identity.ts';

export interface Session {
  readonly token: string;
  readonly discovery: Discovery;
  readonly environment: string;
  /** Asgard tells only those with a norngate: role who they are. */
  readonly identity?: ResultOf<typeof operatorIdentity>;
}

export const session = signal<Session | undefined>(undefined);
/** Why the sign-in page is shown again. */
export const signInNotice = signal('');

export function signOut(notice = ''): void {
  signInNotice.value = notice;
  session.value = undefined;
}

export function currentSession(): Session {
  if (!session.value) throw new Error('Sign in first.');
  return session.value;
}

/** These only choose what to offer. Asgard decides what is allowed. */
const OFFERED_TO = {
  records: ['viewer', 'editor', 'auditor', 'ledger-reader', 'admin'],
  status: ['viewer', 'editor', 'auditor', 'admin'],
  changes: ['editor', 'admin'],
  verification: ['ledger-reader', 'admin'],
  payloads: ['auditor'],
  installation: ['admin'],
};

export function isOffered(what: keyof typeof OFFERED_TO): boolean {
  const roles = session.value?.identity?.roles ?? [];
  return OFFERED_TO[what].some((role) => roles.includes(`norngate:${role}`));
}

export function isAdvertised(capability: string): boolean {
  return session.value?.discovery.capabilities.includes(capability) ?? false;
}
