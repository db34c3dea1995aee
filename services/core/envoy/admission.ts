import type { Principal } from '../identity/caller.ts';
import type { Trail } from '../ledger/record.ts';
import type { Permit } from '../policy/evaluate.ts';
import { Refusal } from '../problems/refusal.ts';
import type { Header } from '../request/answer.ts';
import type { GatedRequest } from '../request/intent.ts';
import type { Keyring } from '../store/keyring.ts';
import type { Strings } from './grpc.ts';

/** Envoy hands an admission on at once. This leaves room for clocks that differ. */
const MAX_AGE_MS = 60_000;

/** An approval that was given and is not yet used. */
export interface Grant {
  readonly id: string;
  /** The state of the resource that the approver saw, where there is a sandbox. */
  readonly previewedDigest: string | null;
}

/** authz's word to commit that this write passed G0 to G2. It holds no credential. */
export interface Admission {
  readonly trail: Trail;
  readonly caller: Principal;
  readonly request: GatedRequest;
  /** In place of the body, for a write that Envoy is to forward. */
  readonly bodyDigest: string | undefined;
  /** The caller's key, hashed with its principal. Absent for a read that has a write's method. */
  readonly key: string | undefined;
  readonly limits: Permit['limits'];
  readonly grant: Grant | undefined;
  /** It needed an approval but for its key's earlier try, so it may only be given that answer. */
  readonly replayOnly: boolean;
}

type Wire = Omit<Admission, 'request'> & {
  readonly request: Omit<GatedRequest, 'headers' | 'body'> & { headers: Header[]; body: string };
  readonly issuedAt: number;
};

export function sealAdmission(keyring: Keyring, admission: Admission): Required<Strings>['fields'] {
  const { request, bodyDigest } = admission;
  const body = bodyDigest ? '' : request.body.toString('base64');
  const wire: Wire = {
    ...admission,
    request: { ...request, headers: [...request.headers], body },
    issuedAt: Date.now(),
  };
  const text = JSON.stringify(wire);
  return { admission: { stringValue: text }, mac: { stringValue: keyring.mac(text) } };
}

export function openAdmission(keyring: Keyring, metadata: Strings | undefined): Admission {
  const text = metadata?.fields?.admission?.stringValue ?? '';
  if (!keyring.isAuthentic(text, metadata?.fields?.mac?.stringValue ?? ''))
    throw new Refusal('admission-invalid');
  const { request, issuedAt, ...admission } = JSON.parse(text) as Wire;
  if (Math.abs(Date.now() - issuedAt) > MAX_AGE_MS) throw new Refusal('admission-invalid');
  return {
    ...admission,
    request: {
      ...request,
      headers: new Map(request.headers),
      body: Buffer.from(request.body, 'base64'),
    },
  };
}
