import type { Json } from '../json/json.ts';
import type { Keyring } from './keyring.ts';

export interface Preview {
  readonly before: Json;
  readonly after: Json;
  /** JSON pointers. */
  readonly changed: readonly string[];
}

/** What an approver is shown. It may be personal, so it is sealed and stays out of the ledger. */
export interface ApprovalPayload {
  readonly request: {
    readonly method: string;
    readonly path: string;
    readonly query: string;
    /** Those that the approval is bound to. */
    readonly headers: Readonly<Record<string, string>>;
    /** The caller's bytes: as text where they are readable UTF-8, otherwise in base64. */
    readonly body: string;
    readonly bodyEncoding: 'utf8' | 'base64';
  };
  readonly preview: Preview | null;
}

export function sealPayload(
  keyring: Keyring,
  approvalId: string,
  payload: ApprovalPayload,
): string {
  return keyring.seal(Buffer.from(JSON.stringify(payload)), approvalId).toString('base64');
}

export function openPayload(keyring: Keyring, approvalId: string, sealed: Buffer): ApprovalPayload {
  return JSON.parse(keyring.open(sealed, approvalId).toString()) as ApprovalPayload;
}
