// A caller may bring a credential of its own for the upstream. Nothing that is stored holds its value.
import { unescape } from 'node:querystring';
import type { Header } from './answer.ts';

/** Stands for such a value. A condition that reads it fails. */
export const WITHHELD = '(withheld)';

const SECRET_PART =
  /authoriz|token|secret|passw|session|signature|credential|assertion|jwt|api.?key/i;
const SECRET_WORD = /(^|[^a-z])(o?auth|key|sig)($|[^a-z])/i;
const HARMLESS = /^(idempotency-key$|x-envoy-)/;

function isSecret(name: string): boolean {
  const words = name.replaceAll(/(?<=[a-z])(?=[A-Z])/g, '-');
  return (SECRET_PART.test(name) || SECRET_WORD.test(words)) && !HARMLESS.test(name);
}

/** In what follows a "?". Adds the names that it withholds to `names`. */
export function withholdInQuery(text: string, names: string[] = []): string {
  return text.replace(/\?.*/, (query) =>
    query.replaceAll(/(?<=[?&])([^&=?]*)=[^&]*/g, (pair, raw: string) => {
      const name = unescape(raw);
      if (!isSecret(name)) return pair;
      names.push(name);
      return `${raw}=${WITHHELD}`;
    }),
  );
}

export function withholdInHeaders(headers: Iterable<Header>, names: string[] = []): Header[] {
  return Array.from(headers, (header) => {
    const [name, value] = header;
    // A Referer, say, may quote a URL that has one.
    if (!isSecret(name) && withholdInQuery(value) === value) return header;
    names.push(name);
    return [name, WITHHELD];
  });
}
