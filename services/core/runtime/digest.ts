import { createHash, hash } from 'node:crypto';

export function sha256Hex(...parts: readonly (string | Buffer)[]): string {
  if (parts.length === 1) return hash('sha256', parts[0] as string | Buffer);
  return parts.reduce((state, part) => state.update(part), createHash('sha256')).digest('hex');
}
