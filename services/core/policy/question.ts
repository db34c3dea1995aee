// A request as a person writes it down, in a case or on the command line.
import { isIP } from 'node:net';
import { z } from 'zod';
import { choice, fields } from '../config/fields.ts';
import { WRITE_METHODS } from '../config/realm-schema.ts';
import type { Snapshot } from '../config/snapshot.ts';
import { compiled, headerName } from '../config/values.ts';
import { principalOfClaims } from '../identity/claims.ts';
import { isJsonObject } from '../json/json.ts';
import { readStrictJson } from '../json/strict-json.ts';
import { joinHeaders } from '../request/headers.ts';
import { READ_METHODS } from '../request/intent.ts';
import type { Question } from './explain.ts';

/** Text goes as it is written, so that it can be malformed or hold an integer beyond 2^53. */
function bytesOf(value: unknown): Buffer {
  if (Buffer.isBuffer(value)) return value;
  return Buffer.from(typeof value === 'string' ? value : JSON.stringify(value));
}

/** Text first, or an empty value would be answered with all of the names. */
export function oneOf(names: readonly string[]): z.ZodType<string> {
  return z.string('write a name').pipe(choice(names) as z.ZodType<string, string>);
}

const claims = compiled(z.unknown(), (value) => {
  const bytes = bytesOf(value);
  const read = readStrictJson(bytes).value;
  // Without this, a case that expects a denial would pass before any rule had seen it.
  if (!isJsonObject(read) || typeof read.sub !== 'string')
    throw new Error('the claims need a "sub" that is text');
  return bytes;
});

const written = fields({
  principal: z.string().optional(),
  issuer: z.string().optional(),
  claims: claims.optional(),
  method: z
    .preprocess((value) => String(value).toUpperCase(), oneOf([...READ_METHODS, ...WRITE_METHODS]))
    .optional(),
  host: z.string().optional(),
  path: z.string().startsWith('/', 'a path begins with "/"'),
  headers: z
    .record(
      headerName,
      z.string("write a header's value as text, in quotes"),
      "write a map from headers' names to text",
    )
    .default({}),
  body: z.unknown().transform(bytesOf).optional(),
  time: z.iso
    .datetime({ offset: true, error: 'write a time with its zone, such as 2030-01-31T09:00:00Z' })
    .optional(),
  ip: z.string().refine(isIP, 'write an IP address').default('127.0.0.1'),
});

type Written = z.output<typeof written>;

/** The fields of a question. Names are checked against the snapshot. */
export function questionFields({ directory }: Snapshot): {
  [K in keyof Written]-?: z.ZodType<Written[K]>;
} {
  return {
    ...written.shape,
    principal: oneOf([...directory.byName.keys()]).optional(),
    issuer: oneOf([...directory.issuers.values()].map(({ name }) => name)).optional(),
  };
}

/** Fills in the defaults, and adds an issue for fields that do not go together. */
export function toQuestion(snapshot: Snapshot, given: Written, context: z.RefinementCtx): Question {
  const refuse = (field: keyof Written, message: string): never => {
    context.addIssue({ code: 'custom', path: [field], message });
    return z.NEVER;
  };
  const identify = callerOf(snapshot, given);
  if (!identify) return refuse('principal', 'name a principal, or else an issuer and claims');
  const { realms } = snapshot;
  const authority = given.host ?? (realms.length === 1 ? realms[0]?.hosts[0] : undefined);
  if (authority === undefined) return refuse('host', 'name a host, unless there is just one realm');
  const { body = Buffer.alloc(0), method = body.length > 0 ? 'POST' : 'GET', path, ip } = given;
  if (body.length > 0 && READ_METHODS.includes(method))
    return refuse('body', `a ${method} has no body`);

  const implied = body.length > 0 && { 'content-type': 'application/json' };
  const headers = joinHeaders(Object.entries({ ...implied, ...given.headers }));
  const time = given.time === undefined ? Date.now() : Date.parse(given.time);
  return { identify, request: { method, authority, target: path, headers, body, ip, time } };
}

function callerOf({ directory }: Snapshot, given: Written): Question['identify'] | undefined {
  const principal = directory.byName.get(given.principal ?? '');
  const issuer = [...directory.issuers.values()].find(({ name }) => name === given.issuer);
  const { claims } = given;
  if (principal) return issuer || claims ? undefined : () => principal;
  return issuer && claims && (() => principalOfClaims(issuer, claims));
}
