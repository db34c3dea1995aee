import type { WireError } from '../../../machine/wire.ts';
import { currentSession, session, signOut } from '../session.ts';

/** Until an answer is whole, or a stream has begun. */
const ANSWER_MS = 30_000;

/** Asgard said no. The message says what to do. */
export class Refused extends Error {
  readonly reason: string;
  readonly details: object | undefined;

  constructor({ cause, message, details }: Pick<WireError, 'cause' | 'message' | 'details'>) {
    super(message);
    this.reason = cause.replaceAll('_', '-');
    this.details = details;
  }
}

export interface Sent {
  readonly method?: string;
  readonly body?: object;
  readonly token?: string;
  readonly signal?: AbortSignal;
  readonly isStream?: boolean;
}

/** The one way out. A credential goes to this origin only, and never along a redirect. */
export async function send(path: string, sent: Sent = {}): Promise<Response> {
  const { body, method = body ? 'POST' : 'GET', token = currentSession().token, signal } = sent;
  const url = new URL(path, location.origin);
  if (url.origin !== location.origin || url.username || url.password)
    throw new Error('Asgard named an address that is not its own. Tell its operator.');
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), ANSWER_MS);
  const response = await fetch(url, {
    method,
    headers: {
      authorization: `Bearer ${token}`,
      ...(body && { 'content-type': 'application/json' }),
    },
    body: body && JSON.stringify(body),
    mode: 'same-origin',
    credentials: 'omit',
    redirect: 'error',
    signal: AbortSignal.any(signal ? [signal, late.signal] : [late.signal]),
  }).catch(() => {
    const doubt = method === 'GET' ? '' : ' What you sent may have arrived.';
    throw new Error(`Asgard did not answer. Check your connection.${doubt}`);
  });
  if (response.ok) {
    if (sent.isStream) clearTimeout(timer);
    return response;
  }
  const refused = await refusalOf(response);
  if (response.status === 401 && session.value?.token === token) {
    const what = refused.reason === 'credential-expired' ? 'has expired' : 'is no longer accepted';
    signOut(`Your sign-in ${what}. Sign in again to go on where you were.`);
  }
  throw refused;
}

export async function call<Answer>(path: string, sent?: Sent): Promise<Answer> {
  return (await (await send(path, sent)).json()) as Answer;
}

/** A problem of /v1, an error of the machine interface, or whatever a proxy in between wrote. */
async function refusalOf(response: Response): Promise<Refused> {
  const { reason, detail, error } = (await response.json().catch(() => ({}))) as {
    reason?: string;
    detail?: string;
    error?: Partial<WireError>;
  };
  return new Refused({
    cause: reason ?? error?.cause ?? '',
    message: detail ?? error?.message ?? `The answer was ${response.status}. Try again shortly.`,
  });
}
