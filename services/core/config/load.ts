import { readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isMap, isNode, isScalar, isSeq, LineCounter, type Document } from 'yaml';
import { UsageError } from '../runtime/usage-error.ts';
import { InvalidDocuments, type Fault } from './documents.ts';
import { compileSnapshot, type Snapshot } from './snapshot.ts';
import { readYaml, YamlFault } from './yaml-reader.ts';

/** For all files together, with each alias counted as the text that it stands for. */
export const MAX_CONFIG_BYTES = 16 * 1024 * 1024;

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

const TOO_LARGE = `the configuration is over ${MAX_CONFIG_BYTES / 2 ** 20} MiB in all`;
const MISNAMED = 'cases are not configuration. Keep them in a file named NAME.test.yaml';
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Reads a configuration from a YAML file, or from the YAML files in a folder. */
export function loadConfig(path: string): Snapshot {
  return readDocuments(configFiles(path), (values) => {
    if (values.length === 0) throw new ConfigError(`${path}: there is no YAML document here`);
    const document = values.findIndex((value) => Object.hasOwn(value as object, 'cases'));
    if (document !== -1)
      throw new InvalidDocuments([{ document, path: ['cases'], message: MISNAMED }]);
    return compileSnapshot(values);
  });
}

/** Gives the files' documents to `compile`, and turns its `InvalidDocuments` into files and lines. */
export function readDocuments<T>(files: readonly string[], compile: (values: unknown[]) => T): T {
  const sources = readSources(files);
  try {
    return compile(sources.map(({ value }) => value));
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

/** The files that `loadConfig` reads, in order. */
export function configFiles(path: string): string[] {
  return isFolder(path) ? yamlFiles(path).filter((file) => !isCasesFile(file)) : [path];
}

/** Cases for `policy test` lie beside the configuration, and are told from it by name. */
export function isCasesFile(file: string): boolean {
  return /\.test\.ya?ml$/i.test(file);
}

export function isFolder(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new UsageError(`${path}: no such file or folder`);
  return stats.isDirectory();
}

/** In order. Hidden names are editors' and Kubernetes' own. */
export function yamlFiles(path: string): string[] {
  const names = readdirSync(path).filter((name) => /^[^.].*\.ya?ml$/i.test(name));
  return names.toSorted().map((name) => join(path, name));
}

/** Every file is weighed before any is parsed, as parsing is slow. */
function readSources(files: readonly string[]): Source[] {
  let room = MAX_CONFIG_BYTES;
  const texts = files.map((file) =>
    inFile(file, () => {
      if (statSync(file).size > room) throw new Error(TOO_LARGE);
      const bytes = readFileSync(file);
      // A pipe has no size until it is read.
      if ((room -= bytes.length) < 0) throw new Error(TOO_LARGE);
      return { file, text: utf8.decode(bytes) };
    }),
  );
  const onAlias = (bytes: number, offset: number): void => {
    if ((room -= bytes) < 0)
      throw new YamlFault(offset, `with its aliases written out, ${TOO_LARGE}`);
  };
  return texts.flatMap(({ file, text }) => {
    const lines = new LineCounter();
    const documents = inFile(file, () => readYaml(text, lines, onAlias), lines);
    return documents.map((document) => ({ file, lines, ...document }));
  });
}

function inFile<T>(file: string, read: () => T, lines?: LineCounter): T {
  try {
    return read();
  } catch (error) {
    const line = lines && error instanceof YamlFault ? `:${lines.linePos(error.offset).line}` : '';
    throw new ConfigError(`${file}${line}: ${(error as Error).message}`);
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
