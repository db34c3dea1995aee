import { isUtf8 } from 'node:buffer';

/** The control characters that no JSON body holds, and that JSON takes six bytes to write. */
const UNREADABLE = /[^\P{Cc}\t\n\r\x7f-\x9f]/u;

/** Bytes for a person: as text where they are readable UTF-8, otherwise in base64. */
export function readable(bytes: Buffer): { body: string; bodyEncoding: 'utf8' | 'base64' } {
  const bodyEncoding = isUtf8(bytes) && !UNREADABLE.test(bytes.toString()) ? 'utf8' : 'base64';
  return { body: bytes.toString(bodyEncoding), bodyEncoding };
}
