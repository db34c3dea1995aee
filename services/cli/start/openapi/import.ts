import { compileJsonSchema } from '../../../core/config/json-schema.ts';
import { UsageError } from '../../../core/runtime/usage-error.ts';
import type { Api, Resource, Sample } from '../init/api.ts';
import { schemaOfWrites } from './bodies.ts';
import { ApiDocument } from './document.ts';
import { operationsOf } from './operations.ts';
import { routesOf, shadowedPaths, type Route } from './paths.ts';
import { basePathOf, credentialOf, serverOf } from './server.ts';

/** Each gate compiles every schema when the configuration changes, and meanwhile does nothing else. */
const MAX_SCHEMA_PARTS = { each: 250, inAll: 20_000 };
const STREAMED = /event-stream|stream=watch|ndjson/i;

/** `upstream` takes the place of the document's server, and of its base path if it has one. */
export function importApi(file: string, upstream?: URL, only?: readonly string[]): Api {
  const document = new ApiDocument(file);
  const server = serverOf(document);
  const basePath = (upstream && basePathOf(upstream)) || server.basePath;
  const isWanted = (path: string): boolean =>
    only?.some((prefix) =>
      [path, basePath + path].some((each) => `${each}/`.startsWith(prefix.replace(/\/?$/, '/'))),
    ) ?? true;
  const routes = routesOf(document, operationsOf(document, isWanted), basePath);
  if (routes.length === 0) {
    const reasons = [...document.leftOut.keys()].map((reason) => `\n  ${reason}.`);
    throw new UsageError(`${file} has no operation under "paths" to take.${reasons.join('')}`);
  }

  const bodies = routes.flatMap(({ operations }) => operations.filter(({ body }) => body)).length;
  const maxParts = Math.min(MAX_SCHEMA_PARTS.each, MAX_SCHEMA_PARTS.inAll / bodies);
  const resources = routes.map((route) => resourceOf(document, route, maxParts));
  return {
    upstream: upstream?.origin ?? server.origin,
    credential: credentialOf(document),
    // No rule names these.
    resources: [
      ...resources,
      ...shadowedPaths(document, routes, basePath).map((path, at) => ({
        type: `left-out.${at + 1}.closed`,
        path,
      })),
    ],
    samples: routes.flatMap((route, at) => samplesOf(route, resources[at] as Resource, basePath)),
    leftOut: document.leftOut,
  };
}

function resourceOf(document: ApiDocument, route: Route, maxParts: number): Resource {
  const { type, path, params, operations } = route;
  const query = [...new Set(operations.flatMap((operation) => operation.query))];
  const streamed = operations.find(
    ({ isRead, answerTypes }) => isRead && answerTypes.some((each) => STREAMED.test(each)),
  );
  // A write would get as long as a stream does, and keep its resource meanwhile.
  const streams = streamed && operations.every(({ isRead }) => isRead);
  if (streamed && !streams)
    document.at(streamed.path)('A stream ends after routeTimeout, unless you set "stream" here');
  return {
    type,
    path,
    params: Object.keys(params).length > 0 ? params : undefined,
    query: query.length > 0 ? query : undefined,
    stream: streams ? { maxDuration: '15m' } : undefined,
    schema: schemaOfWrites(document, operations, maxParts),
  };
}

function samplesOf({ type, operations }: Route, { schema }: Resource, basePath: string): Sample[] {
  return operations.map(({ method, path }) => ({
    type,
    method,
    path: encodeURI(
      (basePath + path.replace(/^\/?/, '/')).toWellFormed().replaceAll(/\{[^{}]+\}/g, '1'),
    ),
    fitsEmptyBody: () => !schema || compileJsonSchema(schema).validate({}),
  }));
}
