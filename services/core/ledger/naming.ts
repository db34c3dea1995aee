// How records name what a request is about. They are kept for good, so a personal name is disguised.
import type { Snapshot } from '../config/snapshot.ts';
import { resourceName, type Intent } from '../request/intent.ts';
import type { Trail } from './record.ts';

export type Pseudonym = (text: string) => string;

function disguise(name: string, pseudonym: Pseudonym): string {
  return `${/^[\w.@-]*:/.exec(name)?.[0] ?? ''}~${pseudonym(name)}`;
}

/** Without `pseudonym`, for a trail that is not recorded. */
export function nameInTrail(trail: Trail, intent: Intent, pseudonym?: Pseudonym): void {
  const { realm, resource, id, action, subject } = intent;
  const name = resourceName(intent);
  trail.realm = realm.name;
  trail.action = action;
  trail.resource = pseudonym && resource.pseudonymize && id ? disguise(name, pseudonym) : name;
  if (pseudonym && resource.subject)
    trail.subject = subject ? disguise(subject, pseudonym) : undefined;
}

/** A `type:id` as it would stand in a record if disguised, and as it does by this configuration. */
export function recordedNames(
  { realms }: Snapshot,
  name: string,
  pseudonym: Pseudonym,
): { disguised: string; current: string } {
  const disguised = /:~[\da-f]{32}$/.test(name) ? name : disguise(name, pseudonym);
  const resources = realms.flatMap((realm) => realm.resources);
  const ofType = resources.filter(({ type }) => name === type || name.startsWith(`${type}:`));
  const isPersonal =
    ofType.length > 0
      ? name.includes(':') && ofType.some(({ pseudonymize }) => pseudonymize)
      : resources.some(({ subject }) => subject);
  return { disguised, current: isPersonal ? disguised : name };
}
