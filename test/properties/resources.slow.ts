// The gate and an Express upstream must agree on which resource a path names.
import { createServer } from 'node:http';
import { beforeAll, expect, test } from '@jest/globals';
import express from 'express';
import fc from 'fast-check';
import { configuration } from '../support/config.ts';
import { configFile, up } from '../support/stack.ts';
import { listen } from '../support/upstream.ts';

/** Express takes the first route that fits, so the literals come first. */
const ROUTES = [
  ['search', '/records/search', '/records/search'],
  ['record', '/records/:id', '/records/{id}'],
  ['notes', '/records/:id/notes', '/records/{id}/notes'],
  ['note', '/records/:id/notes/:note', '/records/{id}/notes/{note}'],
  ['model', '/models/:id', '/models/{id}'],
  ['readme', '/files/:folder/readme', '/files/{folder}/readme'],
  ['file', '/files/*path', '/files/{path*}'],
];

let stack;
/** What the upstream ran, by request id. */
const ran = new Map();
beforeAll(async () => {
  const app = express();
  const run = (type) => (request, response) => {
    const id = Object.values(request.params).flat().join('/');
    ran.set(
      request.get('x-norngate-request-id'),
      `${request.method} ${id ? `${type}:${id}` : type}`,
    );
    response.end();
  };
  for (const [type, route] of ROUTES) app.all(route, run(type));
  app.use(run('no route'));
  const documents = configuration(`http://127.0.0.1:${await listen(createServer(app))}`, {
    realm: { resources: ROUTES.map(([type, , path]) => ({ type, path })) },
    rules: [
      { name: 'most', effect: 'allow', resources: ['search', 'notes', 'note', 'readme', 'file'] },
    ],
  });
  stack = await up(['--config', configFile(documents)]);
});

const oneOf = (words) => fc.constantFrom(...words.split(' '));
const escape = (char) => `%${char.charCodeAt(0).toString(16)}`;

/** Mostly as it is; otherwise with one letter in capitals or escaped. */
const spelled = (word) =>
  fc.oneof(
    { weight: 5, arbitrary: fc.constant(word) },
    fc
      .tuple(
        fc.nat(word.length - 1),
        fc.constantFrom(escape, (char) => char.toUpperCase()),
      )
      .map(([at, respell]) => word.slice(0, at) + respell(word[at]) + word.slice(at + 1)),
  );
const literal = oneOf('search notes readme models').chain(spelled);
const harmless = oneOf(
  `1 a . .json + %20 %2B %25 %3F %23 %3B %2e %C3%A9 %c3%a9 e%CC%81 %F0%9F%98%80 : * , = & @ ' " { } [ | ^ \` < ~`,
);
const tricky = oneOf(
  '/ // .. /../ /./ %2e%2e %2F %2f..%2f %252F %5C \\ ; ;x=y # ? % %00 %0A %09 %ff %C0%AF %u002e %EF%BC%8F',
);
const piece = fc.oneof(
  { weight: 8, arbitrary: harmless },
  { weight: 2, arbitrary: tricky },
  literal,
);
const parameter = fc.oneof(
  {
    weight: 2,
    arbitrary: fc.array(piece, { minLength: 1, maxLength: 3 }).map((all) => all.join('')),
  },
  literal,
);
const path = fc
  .constantFrom(...ROUTES.map(([, route]) => route), '/files/:a/:b/:c')
  .chain((route) =>
    fc.tuple(
      ...route
        .slice(1)
        .split('/')
        .map((part) => (/^\w/.test(part) ? spelled(part) : parameter)),
    ),
  )
  .chain((segments) =>
    fc
      .oneof(
        { weight: 6, arbitrary: fc.constant('') },
        oneOf('/ /. ? ?/../models/1 /../../models/1'),
      )
      .map((end) => `/${segments.join('/')}${end}`),
  );

test.each([
  ['read', ['GET', 'HEAD']],
  ['write', ['POST', 'PUT', 'PATCH', 'DELETE']],
])('an admitted %s runs on the resource that its record names', async (_name, methods) => {
  const admitted = [];
  let refused = 0;
  await fc.assert(
    fc.asyncProperty(path, fc.constantFrom(...methods), async (target, method) => {
      const runsBefore = ran.size;
      const answer = await stack.write(target, undefined, { method });
      if (answer.headers['x-norngate-verdict'] !== 'allow') {
        refused++;
        expect([400, 403]).toContain(answer.status);
        expect(ran.size).toBe(runsBefore);
        return;
      }
      const [{ resource }] = await stack.recordsOf(answer);
      expect(ran.get(answer.requestId)).toBe(`${method} ${resource}`);
      admitted.push(resource.split(':')[0]);
    }),
    { seed: 4471, numRuns: 400 },
  );
  expect(admitted.length).toBeGreaterThan(100);
  expect(refused).toBeGreaterThan(100);
  expect(new Set(admitted)).toEqual(
    new Set(['search', 'record', 'notes', 'note', 'readme', 'file']),
  );
});
