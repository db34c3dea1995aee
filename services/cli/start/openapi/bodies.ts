// A resource has one schema for all of its writes, where a document has one for each.
import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../../../core/json/json.ts';
import { FORM } from '../../../core/request/body.ts';
import { objectOf, type ApiDocument } from './document.ts';
import type { Operation } from './operations.ts';
import { convertSchema } from './schema.ts';

const READABLE = new RegExp(
  `^(application/(([\\w.+-]+\\+)?(json|yaml)|\\*)|${FORM}|\\*/\\*) *(;|$)`,
  'i',
);

/** Nothing, if a schema would refuse one of the writes altogether. */
export function schemaOfWrites(
  document: ApiDocument,
  operations: readonly Operation[],
  maxParts: number,
): JsonObject | undefined {
  // A DELETE without a body passes any schema.
  const writes = operations.filter(
    ({ isRead, method, body }) => !isRead && (body || method !== 'DELETE'),
  );
  const [first] = writes;
  if (!first || writes.every(({ body }) => !body)) return undefined;
  const obstacle = writes.map((write) => obstacleOf(document, write)).find(Boolean);
  if (obstacle) {
    document.at(first.path)(`No body is checked here, since ${obstacle}`);
    return undefined;
  }

  const choices: JsonObject[] = [];
  const deletesLast = writes.toSorted(
    (one, other) => Number(one.method === 'DELETE') - Number(other.method === 'DELETE'),
  );
  for (const { method, path, body } of deletesLast) {
    const note = document.at(`${method} ${path}`);
    if (!body?.isRequired && method !== 'DELETE')
      note('The body may be optional, but a schema needs one: send {}');
    const content = body?.content ?? [];
    if (content.some(([type]) => type.includes('*') || !READABLE.test(type)))
      note('With a schema, only JSON, form and YAML bodies pass');
    const sources = content.filter(([type]) => READABLE.test(type)).map(([, schema]) => schema);
    for (const source of new Set(sources)) {
      const schema = convertSchema(document, source ?? {}, maxParts, note);
      const isCovered = (by: JsonObject): boolean =>
        isDeepStrictEqual(by, schema) || (method === 'DELETE' && leavesRoomFor(by, schema));
      if (!choices.some(isCovered)) choices.push(schema);
    }
  }
  if (choices.length === 1)
    return Object.keys(choices[0] ?? {}).length > 0 ? choices[0] : undefined;
  document.at(first.path)('Its writes differ, so a body passes if it fits any of them');
  return { anyOf: choices };
}

function obstacleOf(document: ApiDocument, { body }: Operation): string | undefined {
  if (!body) return 'one of its writes has none';
  const readable = body.content.filter(([type]) => READABLE.test(type));
  if (readable.length === 0) return 'one of its writes takes neither JSON, a form nor YAML';
  const isMisdescribed = readable.some(
    ([type, schema]) =>
      type.includes('json-patch') && document.resolve(schema, () => {})?.type === 'object',
  );
  return isMisdescribed ? 'the document does not describe its JSON Patch' : undefined;
}

/** The options of a DELETE are mostly so loose that, as a choice, they would let any body pass. */
function leavesRoomFor(schema: JsonObject, options: JsonObject): boolean {
  const { type, properties, ...demands } = schema;
  const members = objectOf(properties);
  return (
    type === options.type &&
    Object.keys(demands).length === 0 &&
    Object.entries(objectOf(options.properties)).every(
      ([name, member]) => !Object.hasOwn(members, name) || isDeepStrictEqual(members[name], member),
    )
  );
}
