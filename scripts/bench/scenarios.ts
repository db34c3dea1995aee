import type { ConnectionOptions } from 'node:tls';

export interface Scenario {
  readonly name: string;
  readonly connections: number;
  /** How many ledger records each request must leave. With none it goes straight to the upstream. */
  readonly records: number;
  readonly request: () => string;
  /** With it, the requests go to the TLS listener. */
  readonly tls?: ConnectionOptions;
}

/** Every request has a new path, and every write but a replay a new key. */
export function scenarios(
  apiKey: string,
  tokens: readonly string[],
  tls: ConnectionOptions,
): Scenario[] {
  let serial = 0;
  const head = `HTTP/1.1\r\nhost: bench\r\nauthorization: Bearer ${apiKey}\r\n`;
  const read = (): string => `GET /records/${++serial} ${head}\r\n`;
  const readWithToken = (): string => read().replace(apiKey, tokens[serial % tokens.length] ?? '');
  const readWithSvid = (): string => `GET /records/${++serial} HTTP/1.1\r\nhost: bench\r\n\r\n`;
  const write = (
    collection: string,
    bytes: number,
    id = (): number => ++serial,
  ): (() => string) => {
    const body = JSON.stringify({ note: 'x'.repeat(bytes - '{"note":""}'.length) });
    const rest = `content-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
    return () => {
      const number = id();
      return `POST /${collection}/${number} ${head}idempotency-key: ${number}\r\n${rest}`;
    };
  };
  return [
    { name: 'no gate', connections: 64, records: 0, request: read },
    { name: 'read', connections: 64, records: 1, request: read },
    { name: 'read', connections: 1, records: 1, request: read },
    { name: 'read, OIDC token', connections: 64, records: 1, request: readWithToken },
    { name: 'read, SVID', connections: 64, records: 1, request: readWithSvid, tls },
    { name: 'write', connections: 64, records: 2, request: write('records', 100) },
    { name: 'write', connections: 1, records: 2, request: write('records', 100) },
    { name: 'write, by Envoy', connections: 64, records: 2, request: write('meshed', 100) },
    { name: 'write, 256 KiB', connections: 64, records: 2, request: write('records', 256 * 1024) },
    { name: 'write, rehearsed', connections: 64, records: 3, request: write('accounts', 100) },
    { name: 'write, dry run', connections: 64, records: 3, request: write('apps', 100) },
    { name: 'replay', connections: 64, records: 1, request: write('records', 100, () => 0) },
  ];
}
