import { isIP } from 'node:net';
import { UsageError } from '../core/runtime/usage-error.ts';
import type { Address } from './envoy/values.ts';

/** The value of `NORNGATE_<name>`. */
export function setting(name: string, meaning: string, fallback?: string): string {
  const value = process.env[`NORNGATE_${name}`] || fallback;
  if (!value) throw new UsageError(`Set NORNGATE_${name} to ${meaning}.`);
  return value;
}

export function databaseUrl(): string {
  return setting('DATABASE_URL', 'the URL of Postgres', process.env.DATABASE_URL);
}

export function parseAddress(text: string): Address {
  const [, host, port] = /^\[?(.+?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (!host || isIP(host) === 0 || Number(port) > 65_535)
    throw new UsageError(`"${text}" is no address. Write IP:PORT, such as 127.0.0.1:8080.`);
  return { host, port: Number(port) };
}
