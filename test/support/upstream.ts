import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { atEnd } from './processes.ts';

export async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** Keeps every request that it gets. It acts on each write, whatever its key. */
export async function startUpstream(create = createServer) {
  const seen = [];
  const handlers = new Map();
  const upstream = {
    seen,
    /** What a GET gives, by path. Other paths hold `{ credit: 100 }`, and null is a 404. */
    states: new Map(),
    /** `handler(response, request)` answers the writes to this path, or another method's requests. */
    on: (path, handler, method = 'write') => handlers.set(`${method} ${path}`, handler),
    writes: (path) => seen.filter(({ method, url }) => method !== 'GET' && (!path || url === path)),
  };
  const answer = async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    const { method, url, headers, trailers } = incoming;
    const request = { method, url, headers, trailers, body };
    seen.push(request);
    const handler = handlers.get(`${method === 'GET' ? 'GET' : 'write'} ${url}`);
    if (handler) return handler(response, request);
    const state = upstream.states.has(url) ? upstream.states.get(url) : { credit: 100 };
    response.statusCode = method === 'GET' && state === null ? 404 : 200;
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify(method === 'GET' ? state : { write: seen.length }));
  };
  const server = create((incoming, response) => void answer(incoming, response));
  return Object.assign(upstream, { url: `http://127.0.0.1:${await listen(server)}` });
}
