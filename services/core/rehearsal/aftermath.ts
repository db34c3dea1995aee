// Whether a dry run left a trace. An upstream that does not know the marker just does the write.
import { isJsonObject, memberOf, type Json } from '../json/json.ts';
import { headerOf } from '../request/answer.ts';
import type { Sent } from '../upstream/send.ts';
import { differsOutside, isSame } from './changes.ts';
import type { Rehearsal, State } from './upstream-state.ts';

interface DryRun {
  /** Absent if the write would create something. */
  readonly before: State | undefined;
  readonly sent: Sent;
  /** What the upstream says would come of it. */
  readonly after: State | undefined;
}

type Read = (target?: string) => Promise<State>;

export async function aftermath(
  rehearsal: Rehearsal,
  { before, sent, after }: DryRun,
  read: Read,
): Promise<'untouched' | 'disturbed' | 'took-effect'> {
  if (sent.kind === 'never-sent') return 'untouched';
  if (!before)
    return (await wasCreated(rehearsal, sent, after, read)) ? 'took-effect' : 'untouched';

  const now = await read();
  if (!differsOutside(before.value, now.value, rehearsal.sandbox.ignore)) return 'untouched';
  // It has changed while we held it. That was the dry run, unless the dry run shows otherwise.
  const wasRefused =
    sent.kind === 'answered' && sent.answer.status >= 400 && sent.answer.status < 500;
  const body = rehearsal.intent.request.body.toString();
  const isAskedFor = (key: string): boolean => body.includes(JSON.stringify(key));
  const isUndone = after && isStillToDo(before.value, after.value, now.value, isAskedFor);
  return wasRefused || isUndone ? 'disturbed' : 'took-effect';
}

/** Whether a field that the write names, and would change, is still as it was. */
function isStillToDo(
  before: Json | undefined,
  after: Json | undefined,
  now: Json | undefined,
  isAskedFor: (key: string) => boolean,
): boolean {
  if (!isJsonObject(after)) return false;
  return Object.keys(after).some((key) => {
    const [was, would, is] = [before, after, now].map((state) => memberOf(state, key));
    if (isSame(was, would) || !isAskedFor(key)) return false;
    return isSame(was, is) || isStillToDo(was, would, is, isAskedFor);
  });
}

/** Looks for the new thing at its Location, or else below the collection, by its id or name. */
async function wasCreated(
  { intent, sandbox }: Rehearsal,
  sent: Sent,
  after: State | undefined,
  read: Read,
): Promise<boolean> {
  if (sent.kind !== 'answered' || sent.answer.status >= 400) return false;
  const made = after?.value;
  const id = memberOf(made, 'id') ?? memberOf(memberOf(made, 'metadata') ?? made, 'name');
  const collection = `http://upstream${intent.request.target.replace(/\/?(\?.*)?$/, '/')}`;
  const isName = (typeof id === 'string' && !/^\.{0,2}$/.test(id)) || typeof id === 'number';
  const place = headerOf(sent.answer, 'location') ?? (isName ? encodeURIComponent(id) : undefined);
  if (place === undefined || !URL.canParse(place, collection)) return false;

  // Only its path counts: the credential goes to the realm's upstream and nowhere else.
  const { value: found } = await read(new URL(place, collection).pathname).catch(() => ({
    value: null,
  }));
  if (!isJsonObject(found)) return false;
  // A dry run may give a made-up id, which something else has.
  const shared = isJsonObject(made)
    ? Object.keys(made).filter((key) => Object.hasOwn(found, key))
    : [];
  const pick = (state: Json | undefined): Json =>
    Object.fromEntries(shared.map((key) => [key, memberOf(state, key) ?? null]));
  return !differsOutside(pick(made), pick(found), sandbox.ignore);
}
