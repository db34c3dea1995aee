// The operations of either format, in one shape.
import { WRITE_METHODS } from '../../../core/config/realm-schema.ts';
import type { Json, JsonObject } from '../../../core/json/json.ts';
import { FORM } from '../../../core/request/body.ts';
import { isReservedHeader, ORDINARY_HEADERS } from '../../../core/request/headers.ts';
import { READ_METHODS } from '../../../core/request/intent.ts';
import { itemsOf, objectOf, textOf, type ApiDocument, type Note } from './document.ts';
import { firstUrl, securitySchemes } from './server.ts';

const METHODS: readonly string[] = [...READ_METHODS, ...WRITE_METHODS];
const UNSUPPORTED = ['TRACE', 'QUERY', 'ADDITIONALOPERATIONS', 'X-AMAZON-APIGATEWAY-ANY-METHOD'];
const PLACES = ['path', 'query', 'header', 'cookie', 'body', 'formData'];

export interface Body {
  readonly isRequired: boolean;
  /** The schema of each media type, where it has one. */
  readonly content: readonly (readonly [mediaType: string, schema: Json | undefined])[];
}

export interface Operation {
  readonly method: string;
  readonly path: string;
  readonly isRead: boolean;
  readonly pathParameters: readonly JsonObject[];
  /** The names that a write may carry. */
  readonly query: readonly string[];
  readonly body: Body | undefined;
  readonly answerTypes: readonly string[];
}

export function operationsOf(
  document: ApiDocument,
  isWanted: (path: string) => boolean,
): Operation[] {
  const { paths, webhooks, servers } = document.root;
  for (const name of Object.keys(objectOf(webhooks)))
    document.at(name)('A webhook is a call by the API, and does not pass the gate');
  const keysInQuery = securitySchemes(document).flatMap(([, scheme]) =>
    scheme.in === 'query' ? [textOf(scheme.name)] : [],
  );
  return Object.entries(objectOf(paths)).flatMap(([path, given]) => {
    if (path.startsWith('x-')) return [];
    if (!isWanted(path)) return leave(document.at(path), 'This path is not among those of --only');
    const item = document.resolve(given, document.at(path)) ?? {};
    return Object.entries(item).flatMap(([key, value]) => {
      const method = key.toUpperCase();
      const note = document.at(`${method} ${path}`);
      if (UNSUPPORTED.includes(method)) return leave(note, 'The gate does not pass this method');
      const operation = METHODS.includes(method) && document.resolve(value, note);
      if (!operation) return [];
      const server = firstUrl(operation.servers ?? item.servers);
      if (server && server !== firstUrl(servers))
        return leave(
          note,
          'This operation has a server of its own, so it needs a realm of its own',
        );

      const isRead = READ_METHODS.includes(method);
      const parameters = parametersOf(document, [item.parameters, operation.parameters], note);
      const body = (document.isSwagger ? swaggerBody : openApiBody)(
        document,
        { operation, parameters },
        note,
      );
      if (isRead && body?.isRequired) note('The gate refuses a read that has a body');
      return {
        method,
        path,
        isRead,
        pathParameters: parameters.filter((parameter) => parameter.in === 'path'),
        query: isRead ? [] : queryOf(parameters, keysInQuery, note),
        body,
        answerTypes: answerTypesOf(operation),
      };
    });
  });
}

function leave(note: Note, reason: string): never[] {
  note(reason);
  return [];
}

/** An operation's own take the place of its path's. */
function parametersOf(
  document: ApiDocument,
  lists: readonly (Json | undefined)[],
  note: Note,
): JsonObject[] {
  const byName = new Map<string, JsonObject>();
  for (const given of lists.flatMap(itemsOf)) {
    const parameter = document.resolve(given, note);
    if (!parameter) continue;
    const name = textOf(parameter.name);
    byName.set(`${textOf(parameter.in)} ${name}`, parameter);
    const header = name.toLowerCase();
    const isHandled =
      ORDINARY_HEADERS.has(header) || isReservedHeader(header) || header === 'authorization';
    if (parameter.in === 'header' && !isHandled)
      note(`The header ${name} is not passed on, unless you list it in forwardHeaders`);
    if (parameter.in === 'cookie') note('Cookies are not passed on');
    if (!PLACES.includes(textOf(parameter.in))) note(`The parameter ${name} has an unknown "in"`);
  }
  return [...byName.values()];
}

function queryOf(parameters: JsonObject[], keysInQuery: readonly string[], note: Note): string[] {
  return parameters.flatMap((parameter) => {
    if (parameter.in !== 'query') return [];
    const name = textOf(parameter.name);
    if (keysInQuery.includes(name))
      return leave(note, `The query name ${name} is a credential, which agents do not hold`);
    const { type } = objectOf(parameter.schema);
    const isSpread = (type === 'array' || type === 'object') && parameter.explode !== false;
    if (isSpread || parameter.collectionFormat === 'multi')
      note(`A write may carry the query name ${name} only once, and only as it is spelt here`);
    return name;
  });
}

interface Declared {
  readonly operation: JsonObject;
  readonly parameters: readonly JsonObject[];
}

function openApiBody(document: ApiDocument, { operation }: Declared, note: Note): Body | undefined {
  if (!operation.requestBody) return undefined;
  const { required, content } = document.resolve(operation.requestBody, note) ?? {};
  return {
    isRequired: required === true,
    content: Object.entries(objectOf(content)).map(([type, each]) => [type, objectOf(each).schema]),
  };
}

function swaggerBody({ root }: ApiDocument, { operation, parameters }: Declared): Body | undefined {
  const types = itemsOf(operation.consumes ?? root.consumes).map(textOf);
  const inEach = (usual: string, schema: Json | undefined): Body['content'] =>
    (types.length > 0 ? types : [usual]).map((type) => [type, schema]);
  const body = parameters.find((parameter) => parameter.in === 'body');
  if (body)
    return { isRequired: body.required === true, content: inEach('application/json', body.schema) };

  const fields = parameters.filter((parameter) => parameter.in === 'formData');
  if (fields.length === 0) return undefined;
  const required = fields
    .filter((field) => field.required === true)
    .map(({ name }) => textOf(name));
  const properties = Object.fromEntries(fields.map((field) => [textOf(field.name), field]));
  return {
    isRequired: required.length > 0,
    content: fields.some(({ type }) => type === 'file')
      ? [['multipart/form-data', undefined]]
      : inEach(FORM, { type: 'object', properties, required }),
  };
}

function answerTypesOf({ produces, responses }: JsonObject): string[] {
  const { content } = objectOf(objectOf(responses)['200']);
  return [...itemsOf(produces).map(textOf), ...Object.keys(objectOf(content))];
}
