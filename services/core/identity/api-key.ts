import { randomBytes } from 'node:crypto';
import { sha256Hex } from '../runtime/digest.ts';

export const API_KEY_HASH = /^sha256:[0-9a-f]{64}$/;

export function newApiKey(): string {
  return `ng_${randomBytes(32).toString('base64url')}`;
}

/** The form in which a configuration names a key. A header's characters are its bytes. */
export function apiKeyHash(key: string): string {
  return `sha256:${sha256Hex(Buffer.from(key, 'latin1'))}`;
}
