import { pino } from 'pino';

/** Logs name requests by id. They never hold headers, bodies or credentials. */
export const log = pino({
  timestamp: pino.stdTimeFunctions.isoTime,
  formatters: { level: (level) => ({ level }) },
  // A database error carries the failing row, and a pool error its client, password included.
  serializers: { err: (error: unknown) => (error instanceof Error ? error.stack : String(error)) },
});
