import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  visit,
  type Document,
} from 'yaml';
import { UsageError } from '../runtime/usage-error.ts';
import { InvalidDocuments, type Fault } from './documents.ts';
import { compileSnapshot, type Snapshot } from './snapshot.ts';

/** The message has one line for each fault: file, line, field and advice. */
class ConfigError extends UsageError {
  override readonly exitCode = 1;
}

interface Source {
  readonly file: string;
  readonly lines: LineCounter;
  readonly yaml: Document;
  readonly value: unknown;
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Reads a configuration from a YAML file, or from the YAML files in a folder. */
export function loadConfig(path: string): Snapshot {
  const sources = configFiles(path).flatMap(readSources);
  if (sources.length === 0) throw new ConfigError(`${path}: there is no YAML document here`);
  try {
    return compileSnapshot(sources.map(({ value }) => value));
  } catch (error) {
    if (!(error instanceof InvalidDocuments)) throw error;
    throw new ConfigError(
      error.faults.map((fault) => describe(fault, sources[fault.document] as Source)).join('\n'),
    );
  }
}

export function defaultSecretsFolder(configPath: string): string {
  return join(statSync(configPath).isDirectory() ? configPath : dirname(configPath), 'secrets');
}

function configFiles(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new UsageError(`${path}: no such file or folder`);
  if (!stats.isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => /^[^.].*\.ya?ml$/i.test(name));
  return names.toSorted().map((name) => join(path, name));
}

function readSources(file: string): Source[] {
  const lines = new LineCounter();
  // The parser would take a whole file with bare CRs for its first comment.
  const text = inFile(file, () => utf8.decode(readFileSync(file))).replaceAll(/\r\n?/g, '\n');
  const documents = parseAllDocuments(text, {
    lineCounter: lines,
    merge: true,
    prettyErrors: false,
  });
  return documents.flatMap((yaml) => {
    const [error] = [...yaml.errors, ...yaml.warnings];
    if (error)
      throw new ConfigError(`${file}:${lines.linePos(error.pos[0]).line}: ${error.message}`);
    visit(yaml, {
      Scalar(_key, { value, range }) {
        if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return;
        const advice =
          'this number would be rounded. Write it as text, or compare with it in a condition';
        throw new ConfigError(`${file}:${lines.linePos(range?.[0] ?? 0).line}: ${advice}`);
      },
    });
    // Through JSON, so that what is checked here is what a gate reads back from Postgres.
    const toJson = (): unknown => JSON.parse(JSON.stringify(yaml.toJS()));
    const value = inFile(`${file}:${lines.linePos(yaml.range[0]).line}`, toJson);
    return value === null ? [] : [{ file, lines, yaml, value }];
  });
}

function inFile<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new ConfigError(`${place}: ${(error as Error).message}`);
  }
}

/** Points at the deepest part of the fault's path that stands in the file. */
function describe({ path, message }: Fault, { file, lines, yaml }: Source): string {
  let node: unknown = yaml.contents;
  let anchor = node;
  let field = '';
  for (const step of path) {
    // Where one value stands for a list of one, the file has no index.
    if (typeof step === 'number' && isNode(node) && !isSeq(node)) continue;
    field += typeof step === 'number' ? `[${step}]` : `.${String(step)}`;
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step)
      : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    anchor = pair?.key ?? node ?? anchor;
  }
  const { line } = lines.linePos((isNode(anchor) && anchor.range?.[0]) || 0);
  return `${file}:${line}: ${field ? `${field.slice(1)}: ` : ''}${message}`;
}
