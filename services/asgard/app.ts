import type { TLSSocket } from 'node:tls';
import { promisify } from 'node:util';
import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import { authenticate, bearerOf } from '../core/identity/authenticate.ts';
import type { Caller } from '../core/identity/caller.ts';
import { readStrictJson } from '../core/json/strict-json.ts';
import { newEntry, newTrail, type Trail } from '../core/ledger/record.ts';
import { asRefusal, problemAnswer, Refusal } from '../core/problems/refusal.ts';
import { jsonAnswer, textAnswer, type Header } from '../core/request/answer.ts';
import { isReady } from '../core/runtime/core.ts';
import { verifiedPeer } from '../core/runtime/tls-files.ts';
import { VERSION } from '../core/runtime/package-file.ts';
import { ADMINISTRATOR } from './access.ts';
import type { Asgard } from './asgard.ts';
import type { Route } from './call.ts';
import { decideApproval, getApproval, listApprovals } from './calls/approvals.ts';
import { getRecord, listOutcomes, listRecords } from './calls/audit.ts';
import { getCheckpoint, getConsistency, getProof, getReceipt, listKeys } from './calls/evidence.ts';
import { getPayload } from './calls/payloads.ts';
import { getUsage } from './calls/usage.ts';
import { openApiDocument } from './openapi.ts';
import { routeOf } from './operations/operation.ts';
import { OPERATIONS } from './operations/registry.ts';

const CALLS = [
  listRecords,
  getRecord,
  getPayload,
  getReceipt,
  getProof,
  listKeys,
  getCheckpoint,
  getConsistency,
  listApprovals,
  getApproval,
  decideApproval,
  listOutcomes,
  getUsage,
];
const MAX_BODY_BYTES = 16 * 1024;
const ID = /^[a-z]{3}_[0-9a-f]{32}$/;

const NO_SUCH_CALL: Pick<Route, 'action' | 'serve'> = {
  action: 'unknown',
  serve: () => Promise.reject(new Refusal('not-found')),
};

export function createApp(asgard: Asgard): Express {
  const app = express().disable('x-powered-by').disable('etag');
  app.use((_request, response, next) => {
    response.set({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
    next();
  });
  app.get('/v1/healthz', async (_request, response) => {
    const isOk = await isReady(asgard);
    response.status(isOk ? 200 : 503).json({ status: isOk ? 'ok' : 'unavailable' });
  });
  const document = openApiDocument(CALLS, VERSION);
  app.get('/v1/openapi.json', (_request, response) => void response.json(document));
  for (const call of [...CALLS, ...OPERATIONS.map(routeOf)])
    app[call.method](call.path, (request, response) => serve(asgard, call, request, response));
  app.use((request, response) => serve(asgard, NO_SUCH_CALL, request, response));
  // Express comes here with a path that it cannot decode.
  app.use((_error: unknown, request: Request, response: Response, _next: NextFunction) =>
    serve(asgard, NO_SUCH_CALL, request, response),
  );
  return app;
}

/** The one way in: authenticate, act, record, and only then answer. */
async function serve(
  asgard: Asgard,
  call: typeof NO_SUCH_CALL,
  request: Request,
  response: Response,
): Promise<void> {
  const trail = { ...newTrail(asgard.snapshots.hash), action: call.action };
  const refused = (error: unknown): Refusal => asRefusal(error, trail.requestId);
  let result = await act(asgard, call, request, response, trail).catch(refused);

  const reason = result instanceof Refusal ? result.reason : null;
  if (reason !== 'database-unavailable') {
    const entry = newEntry(trail, {
      kind: 'control',
      gate: null,
      decision: reason ? 'deny' : 'allow',
      reason,
    });
    result = await asgard.floods.record(entry).then(() => result, refused);
  }
  const { status, headers, body } =
    result instanceof Refusal
      ? problemAnswer(result, trail.requestId)
      : (typeof result === 'string' ? textAnswer : jsonAnswer)(result as string, trail.requestId);
  response
    .writeHead(status, { ...Object.fromEntries(headers), 'content-length': body.length })
    .end(body);
}

async function act(
  asgard: Asgard,
  call: typeof NO_SUCH_CALL,
  request: Request,
  response: Response,
  trail: Trail,
): Promise<unknown> {
  const caller = await identify(asgard, request);
  trail.tenant = caller.tenant;
  trail.principal = caller.name;

  // Anything else could be a credential pasted in the wrong place, and must stay out of the ledger.
  const id = request.params.id ?? '';
  if (typeof id !== 'string' || (id !== '' && !ID.test(id))) throw new Refusal('not-found');
  if (id) trail.resource = `${call.action.split('.', 1).join('')}:${id}`;

  const readBody = (maxBytes = MAX_BODY_BYTES): Promise<unknown> =>
    readJsonBody(request, response, maxBytes);
  return call.serve(asgard, { caller, id, query: request.query, trail, readBody });
}

async function identify(
  { adminKeyHash, snapshots, tokens }: Asgard,
  request: Request,
): Promise<Caller> {
  const headers = Object.entries(request.headersDistinct).map(([name, values = []]): Header => [
    name,
    values.join(','),
  ]);
  const bearer = bearerOf(new Map(headers));
  // It needs no snapshot, so it can replace one that is unreadable.
  if (bearer && bearer.hash === adminKeyHash) return ADMINISTRATOR;
  const svid = bearer ? undefined : verifiedPeer(request.socket as TLSSocket);
  return authenticate(snapshots.current.directory, tokens, bearer, svid);
}

async function readJsonBody(request: Request, response: Response, limit: number): Promise<unknown> {
  try {
    await promisify(express.raw({ type: () => true, limit, inflate: false }))(request, response);
    return readStrictJson((request.body as Buffer | undefined) ?? Buffer.alloc(0)).rounded;
  } catch (error) {
    throw new Refusal(
      (error as { status?: number }).status === 413 ? 'body-too-large' : 'body-invalid',
    );
  }
}
