import { isIP } from 'node:net';
import { RE2JS } from 're2js';
import { z } from 'zod';
import { pointerTokens } from '../json/json.ts';
import { compileJsonSchema } from './json-schema.ts';

/** A value that a function turns into its working form. What the function throws is the message. */
export function compiled<I, O>(input: z.ZodType<I>, compile: (value: I) => O): z.ZodType<O> {
  return input.transform((value, context) => {
    try {
      return compile(value);
    } catch (error) {
      context.addIssue((error as Error).message.split('\n', 1).join(''));
      return z.NEVER;
    }
  });
}

export const name = z
  .string()
  .regex(/^[A-Za-z0-9][\w.@-]{0,127}$/, 'use up to 128 letters, digits, "-", "_", "." or "@"');

export const headerName = z
  .string()
  .regex(/^[\w-]+$/, 'this is no header name')
  .toLowerCase();

export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.array(item).min(1, 'an empty list is ambiguous: name an entry, or leave the field out');
}

/** One value or a list of them, read as a list. */
export function oneOrMore<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess(
    (value) => (Array.isArray(value) ? (value as unknown[]) : [value]),
    listOf(item),
  );
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g;
const DURATION = new RegExp(`^(${DURATION_PART.source})*$`);

function parseDuration(text: string): number {
  const parts = [...text.matchAll(DURATION_PART)];
  return Math.round(
    parts.reduce((ms, [, count, unit = '']) => ms + Number(count) * (UNIT_MS[unit] ?? 0), 0),
  );
}

/** A duration in milliseconds. */
export function duration(longest: string, shortestMs = 1): z.ZodType<number> {
  const advice = 'write a duration with its unit, such as 500ms, 30s, 5m, 24h or 7d';
  return compiled(z.string(advice).regex(DURATION, advice), (text) => {
    const ms = parseDuration(text);
    if (ms < shortestMs || ms > parseDuration(longest))
      throw new Error(`use ${shortestMs}ms to ${longest}`);
    return ms;
  });
}

export const subnet = compiled(z.string(), (text) => {
  const [, address = '', prefix] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const version = isIP(address);
  const bits = version === 4 ? 32 : 128;
  if (version === 0 || Number(prefix ?? bits) > bits)
    throw new Error('write a CIDR, such as 10.0.0.0/8');
  return {
    address,
    prefix: Number(prefix ?? bits),
    family: version === 4 ? 'ipv4' : 'ipv6',
  } as const;
});

export const upstreamOrigin = compiled(z.string(), (text) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;

  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
    throw new Error('write an origin without a path, such as http://crm.internal:8080');
  }
  return url.origin;
});

export const webUrl = z
  .string()
  .refine(
    (text) => /^https?:\/\/[^/@]+(\/|\?|$)/.test(text) && URL.canParse(text),
    'write an https:// or http:// URL without a user name',
  );

/** A URL to which the way is private: HTTPS, or plain HTTP that stays on this machine. */
export const privateUrl = z.string().refine((text) => {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname, username, password } = new URL(text);
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
  return !username && !password && (protocol === 'https:' || (protocol === 'http:' && isLoopback));
}, 'write an https:// URL without a user name. Plain HTTP is for loopback only');

/** An RE2 pattern that must match the whole value. */
export const pattern = compiled(z.string(), (source) => {
  const regex = RE2JS.compile(source);
  return (value: string): boolean => regex.matches(value);
});

/** A JSON pointer, as its tokens. */
export const pointer = compiled(z.string(), (text) => {
  const tokens = pointerTokens(text);
  if (!tokens) throw new Error('write a JSON pointer, such as /address/city');
  return tokens;
});

export const jsonSchema = compiled(z.record(z.string(), z.json()), compileJsonSchema);
