import express, { type Express, type Request } from 'express';
import type { Json } from '../../core/json/json.ts';
import { mergePatch } from '../../core/rehearsal/shadow.ts';
import { READ_METHODS } from '../../core/request/intent.ts';

/**
 * A small CRM in memory. Like most APIs it ignores idempotency keys, so every write that reaches
 * it takes effect.
 */
export function exampleUpstream(token: string, onWrite: (write: string) => void): Express {
  const records = new Map<string, Json>([
    ['4471', { id: '4471', email: 'customer@example.com', credit: 100 }],
  ]);
  let refunds = 0;
  const bodyOf = (request: Request): Json => (request.body as Json | undefined) ?? {};

  const app = express().disable('etag').disable('x-powered-by').set('env', 'production');
  app.use((request, response, next) => {
    if (request.headers.authorization !== `Bearer ${token}`) {
      response.status(401).json({ error: 'Only the gate has the token for this API.' });
      return;
    }
    if (!READ_METHODS.includes(request.method)) onWrite(`${request.method} ${request.path}`);
    next();
  });
  app.use(express.json({ type: ['json', '+json'], limit: '1mb' }));

  app.get('/records/:id', ({ params }, response, next) => {
    if (records.has(params.id)) response.json(records.get(params.id));
    else next();
  });
  for (const method of ['post', 'patch', 'put'] as const) {
    app[method]('/records/:id', (request, response) => {
      const { id } = request.params;
      records.set(
        id,
        method === 'put' ? bodyOf(request) : mergePatch(records.get(id), bodyOf(request)),
      );
      response.json(records.get(id));
    });
  }
  app.post('/refunds', (request, response) => {
    response.json(mergePatch({ id: `refund-${++refunds}` }, bodyOf(request)));
  });
  app.use((_request, response) => void response.status(404).json({ error: 'Not found.' }));
  return app;
}
