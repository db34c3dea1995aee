import type { z } from 'zod';
import { envelope, SPECS, type Kind, type Spec } from './schema.ts';

export interface Fault {
  /** The position of the document among all of the configuration's. */
  readonly document: number;
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

export class InvalidDocuments extends Error {
  readonly faults: readonly Fault[];

  constructor(faults: readonly Fault[]) {
    super(faults.map(({ path, message }) => `${path.join('.')}: ${message}`).join('\n'));
    this.faults = faults;
  }
}

export interface Document<K extends Kind> {
  readonly name: string;
  readonly spec: Spec<K>;
  /** Notes a fault at a path below `spec`. */
  readonly fault: (path: readonly PropertyKey[], message: string) => void;
}

export type Documents = { readonly [K in Kind]: readonly Document<K>[] };

/** Checks each document by itself, adding to `faults`, and sorts the sound ones by kind. */
export function parseDocuments(sources: readonly unknown[], faults: Fault[]): Documents {
  const byKind = new Map(Object.keys(SPECS).map((kind) => [kind, new Map<string, unknown>()]));
  sources.forEach((source, document) => {
    const head = parsePart(envelope, source, { document, path: [] }, faults);
    const place = { document, path: ['spec'] };
    const spec = head && parsePart<unknown>(SPECS[head.kind], head.spec ?? {}, place, faults);
    if (!head || !spec) return;

    const { name } = head.metadata;
    const siblings = byKind.get(head.kind) as Map<string, unknown>;
    if (siblings.has(name) || (head.kind === 'GateConfig' && siblings.size > 0)) {
      const other = head.kind === 'GateConfig' ? 'a GateConfig' : `a ${head.kind} "${name}"`;
      faults.push({ document, path: ['metadata', 'name'], message: `there already is ${other}` });
    }
    const fault = (path: readonly PropertyKey[], message: string): void => {
      faults.push({ document, path: ['spec', ...path], message });
    };
    siblings.set(name, { name, spec, fault });
  });
  const lists = [...byKind].map(([kind, named]) => [kind, [...named.values()]]);
  return Object.fromEntries(lists) as Documents;
}

type Place = Omit<Fault, 'message'>;

/** Checks the value that stands at `place`, adding to `faults`. */
export function parsePart<T>(
  schema: z.ZodType<T>,
  value: unknown,
  place: Place,
  faults: Fault[],
): T | undefined {
  const { data, error } = schema.safeParse(value, { error: describeMissing });
  for (const issue of error?.issues ?? []) faults.push(...faultsOf(issue, place));
  return data;
}

function describeMissing(issue: z.core.$ZodRawIssue): string | undefined {
  return issue.input === undefined ? 'this field is required' : undefined;
}

/** Each unknown field is a fault of its own, on its own line. */
function faultsOf(issue: z.core.$ZodIssue, { document, path: base }: Place): Fault[] {
  const path = [...base, ...issue.path];
  if (issue.code !== 'unrecognized_keys') return [{ document, path, message: issue.message }];
  const messages = issue.message.split('\n');
  return issue.keys.map((key, at) => ({
    document,
    path: [...path, key],
    message: messages[at] ?? issue.message,
  }));
}
