// An OpenAPI path may say things that a resource's cannot, such as two parameters in one segment.
import { RE2JS } from 're2js';
import type { JsonObject } from '../../../core/json/json.ts';
import { foldCase } from '../../../core/json/strict-json.ts';
import { parseTemplate, Routes } from '../../../core/request/routes.ts';
import { objectOf, type ApiDocument } from './document.ts';
import type { Operation } from './operations.ts';

const PARAMETER = /\{([^{}]+)\}/g;
/** OpenAPI cannot say that a parameter holds slashes. These names and marks usually mean it. */
const SPANS_SEGMENTS = /^((file|tree|log)[_-]?)?path$|[+*]$/i;
/** One spelling for each number, so that 007 cannot escape a rule about 7. */
const INTEGER = '0|-?[1-9][0-9]*';
const MAX_TYPE_LENGTH = 120;

type Segment =
  | { readonly kind: 'literal'; readonly text: string }
  | { readonly kind: 'one' | 'rest'; readonly name: string; readonly pattern?: string };

/** The operations that the gate cannot tell apart by their paths. */
export interface Route {
  readonly type: string;
  readonly path: string;
  readonly params: Readonly<Record<string, string>>;
  readonly operations: readonly Operation[];
}

interface Member {
  readonly operation: Operation;
  readonly segments: readonly Segment[];
}

export function routesOf(
  document: ApiDocument,
  operations: readonly Operation[],
  basePath: string,
): Route[] {
  const byShape = new Map<string, [Member, ...Member[]]>();
  for (const operation of operations) {
    const note = document.at(operation.path);
    const member = { operation, segments: segmentsOf(operation) };
    try {
      parseTemplate(templateOf(member.segments));
    } catch {
      note('The gate cannot match this path: it takes plain segments and {name}');
      continue;
    }
    const shape = shapeOf(member);
    const members = byShape.get(foldCase(shape));
    if (!members) {
      byShape.set(foldCase(shape), [member]);
    } else if (shapeOf(members[0]) !== shape) {
      note('This path differs from another only in letter case, which the gate refuses');
    } else {
      members.push(member);
      const { path } = members[0].operation;
      if (path !== operation.path)
        note(`This path has the shape of ${path}, and shares its resource`);
    }
  }
  const types = new Set<string>();
  return [...byShape.values()].map((members) => ({
    type: newType(members[0].segments, types),
    path: basePath + templateOf(members[0].segments),
    params: paramsOf(members),
    operations: members.map(({ operation }) => operation),
  }));
}

/** The paths that were left out, and that would pass as those of a route with a parameter in their place. */
export function shadowedPaths(
  document: ApiDocument,
  routes: readonly Route[],
  basePath: string,
): string[] {
  const taken = new Routes<string>();
  for (const { path } of routes) taken.add(parseTemplate(path), path);
  return Object.keys(objectOf(document.root.paths)).flatMap((given) => {
    const path = basePath + templateOf(segmentsOf({ path: given, pathParameters: [] }));
    try {
      const isMatched = taken.match(
        path
          .split('/')
          .slice(1)
          .map((text) => ({ raw: text, text })),
      );
      return isMatched && taken.add(parseTemplate(path), path) === undefined ? [path] : [];
    } catch {
      // The gate refuses such a path anyway.
      return [];
    }
  });
}

function segmentsOf({
  path,
  pathParameters,
}: Pick<Operation, 'path' | 'pathParameters'>): Segment[] {
  const names = new Set<string>();
  const texts = path.replace(/^\//, '').split('/');
  return texts.map((text, at): Segment => {
    const [first] = [...text.matchAll(PARAMETER)];
    if (!first || /[?#;]/.test(text)) return { kind: 'literal', text };
    const [whole, given = ''] = first;
    const plain = given.replace(/[+*]$/, '').replaceAll(/\W/g, '_');
    const name = unused(plain.replace(/^(?=\d|$)/, '_'), names, '_');
    if (whole !== text) {
      const literals = text.split(/\{[^{}]+\}/).map((literal) => RE2JS.quote(literal));
      return { kind: 'one', name, pattern: literals.join('.+') };
    }
    const declared: JsonObject = pathParameters.find((each) => each.name === given) ?? {};
    if ((declared.type ?? objectOf(declared.schema).type) === 'integer')
      return { kind: 'one', name, pattern: INTEGER };
    const spans = SPANS_SEGMENTS.test(given) || declared['x-multi-segment'] === true;
    return { kind: spans && at === texts.length - 1 ? 'rest' : 'one', name };
  });
}

function templateOf(segments: readonly Segment[]): string {
  const texts = segments.map((segment) =>
    segment.kind === 'literal'
      ? segment.text
      : `{${segment.name}${segment.kind === 'rest' ? '*' : ''}}`,
  );
  return `/${texts.join('/')}`;
}

function shapeOf({ segments }: Member): string {
  return segments.map((each) => (each.kind === 'literal' ? each.text : `{${each.kind}}`)).join('/');
}

/** A parameter has a pattern only if every operation gives it one. */
function paramsOf(members: readonly [Member, ...Member[]]): Record<string, string> {
  const entries = members[0].segments.flatMap((segment, at): [string, string][] => {
    const patterns = new Set(
      members.map(({ segments }) => (segments[at] as { pattern?: string }).pattern),
    );
    if (segment.kind === 'literal' || patterns.has(undefined)) return [];
    return [[segment.name, [...patterns].join('|')]];
  });
  return Object.fromEntries(entries);
}

/** `/pets` is `pets`, `/pets/{id}` is `pets.item` and `/pets/{id}/toys` is `pets.toys`. */
function newType(segments: readonly Segment[], taken: Set<string>): string {
  const words = segments.flatMap((each) => (each.kind === 'literal' ? [each.text] : []));
  if (segments.at(-1)?.kind !== 'literal') words.push('item');
  const type = words
    .join('.')
    .replaceAll(/[^\w.-]+/g, '-')
    .slice(-MAX_TYPE_LENGTH)
    .replaceAll(/^[_.-]+|\.$/g, '');
  return unused(type || 'root', taken, '-');
}

function unused(wanted: string, taken: Set<string>, separator: string): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}${separator}${count}`;
  taken.add(name);
  return name;
}
