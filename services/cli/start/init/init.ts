import { X509Certificate } from 'node:crypto';
import { chmodSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LineCounter } from 'yaml';
import { InvalidDocuments } from '../../../core/config/documents.ts';
import { MAX_CONFIG_BYTES } from '../../../core/config/load.ts';
import { realm } from '../../../core/config/realm-schema.ts';
import { compileSnapshot } from '../../../core/config/snapshot.ts';
import { readYaml } from '../../../core/config/yaml-reader.ts';
import { apiKeyHash, newApiKey } from '../../../core/identity/api-key.ts';
import { plainHost } from '../../../core/request/headers.ts';
import { replaceFile } from '../../../core/runtime/replace-file.ts';
import { UsageError } from '../../../core/runtime/usage-error.ts';
import { editorSchemaText } from '../editor-schema.ts';
import { importApi } from '../openapi/import.ts';
import { undescribedApi } from './api.ts';
import {
  CA_SECRET,
  CASES_FILE,
  CONFIG_FILE,
  LEFT_OUT_FILE,
  PLACEHOLDER,
  SCHEMA_FILE,
  TOKEN_SECRET,
} from './names.ts';
import { casesText, configText } from './starter.ts';
import { leftOutText, welcome } from './welcome.ts';

export interface InitOptions {
  readonly openapi?: string;
  readonly only?: readonly string[];
  readonly upstream?: string;
  readonly upstreamCa?: string;
  readonly host?: readonly string[];
  readonly dir: string;
}

export function init(options: InitOptions): void {
  const { openapi, only, dir } = options;
  if (only && openapi === undefined) throw new UsageError('--only needs --openapi.');
  const hosts = hostsOf(options.host ?? ['localhost', '127.0.0.1']);
  const upstream = options.upstream === undefined ? undefined : upstreamOf(options.upstream);
  const ca = options.upstreamCa === undefined ? undefined : certificatesIn(options.upstreamCa);
  const api = openapi === undefined ? undescribedApi(upstream) : importApi(openapi, upstream, only);
  if (ca && !api.upstream?.startsWith('https:'))
    throw new UsageError('--upstream-ca needs an https:// upstream.');

  const keys = { agent: newApiKey(), approver: newApiKey() };
  const keyHashes = { agent: apiKeyHash(keys.agent), approver: apiKeyHash(keys.approver) };
  const config = configText(api, { hosts, keyHashes, hasPrivateCa: ca !== undefined });
  const files = new Map([
    [CONFIG_FILE, config],
    [CASES_FILE, casesText(api)],
  ]);
  if (ca) files.set(join('secrets', CA_SECRET), ca);
  const inTheWay = [...files.keys()].map((name) => join(dir, name)).find(isTaken);
  if (inTheWay)
    throw new UsageError(`${inTheWay} already exists. Move it away, or give another --dir.`);
  requireValid(config);

  const needsToken = makeSecrets(join(dir, 'secrets'), api.credential !== undefined);
  for (const [name, text] of files) writeFileSync(join(dir, name), text, { flag: 'wx' });
  // These two are nobody's work, so an earlier run's may go.
  replaceFile(join(dir, SCHEMA_FILE), editorSchemaText());
  if (api.leftOut) replaceFile(join(dir, LEFT_OUT_FILE), leftOutText(api.leftOut));
  welcome({ api, dir, hosts, keys, needsToken });
}

/** A link that leads nowhere counts too. */
function isTaken(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function hostsOf(given: readonly string[]): string[] {
  const hosts = [...new Set(given.flatMap((text) => text.split(',')).map(plainHost))];
  const [issue] = realm.in.shape.hosts.safeParse(hosts).error?.issues ?? [];
  if (issue) throw new UsageError(`--host: ${issue.message}.`);
  return hosts;
}

/** The text is not quoted, as it may hold a password. */
function upstreamOf(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname) return url;
  throw new UsageError(
    '--upstream: write an http:// or https:// URL without a user name or a query, such as http://127.0.0.1:3000.',
  );
}

function certificatesIn(file: string): string {
  const text = readFileSync(file, 'utf8');
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [''];
  try {
    return blocks.map((block) => new X509Certificate(block).toString()).join('');
  } catch {
    throw new UsageError(`--upstream-ca: ${file} holds no certificate in PEM.`);
  }
}

function requireValid(config: string): void {
  if (Buffer.byteLength(config) > MAX_CONFIG_BYTES)
    throw new UsageError('The configuration would be too large. Choose paths with --only.');
  try {
    compileSnapshot(readYaml(config, new LineCounter(), () => {}).map(({ value }) => value));
  } catch (error) {
    if (!(error instanceof InvalidDocuments)) throw error;
    const [first] = error.message.split('\n');
    throw new UsageError(`Nothing was written, as the configuration would not be valid: ${first}`);
  }
}

/** Keeps what is there. Returns whether the token has yet to be filled in. */
function makeSecrets(folder: string, hasToken: boolean): boolean {
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, 0o700);
  const add = (name: string, text: string): boolean => {
    const isNew = !isTaken(join(folder, name));
    if (isNew) writeFileSync(join(folder, name), `${text}\n`, { flag: 'wx', mode: 0o600 });
    return isNew;
  };
  add('.gitignore', '*');
  return hasToken && add(TOKEN_SECRET, PLACEHOLDER);
}
