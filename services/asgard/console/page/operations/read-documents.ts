import { LineCounter } from 'yaml';
import { readYaml, YamlFault } from '../../../../core/config/yaml-reader.ts';

/** With each alias counted as the text that it stands for. Asgard takes no more. */
const MAX_BYTES = 16 * 1024 * 1024;
const TOO_LARGE = 'the configuration is over 16 MiB in all';

/** Reads as the command line does, so that the same files make the same snapshot. */
export async function readDocuments(files: readonly File[]): Promise<unknown[]> {
  let room = files.reduce((left, { size }) => left - size, MAX_BYTES);
  if (room < 0) throw new Error(`Choose other files: ${TOO_LARGE}.`);
  const onAlias = (bytes: number, offset: number): void => {
    if ((room -= bytes) < 0) throw new YamlFault(offset, TOO_LARGE);
  };
  const documents: unknown[] = [];
  for (const file of files.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const lines = new LineCounter();
    try {
      for (const { value } of readYaml(await file.text(), lines, onAlias)) documents.push(value);
    } catch (cause) {
      const line = cause instanceof YamlFault ? `:${lines.linePos(cause.offset).line}` : '';
      throw new Error(
        `${file.name}${line}: ${(cause as Error).message}. Correct it, and choose it again.`,
        { cause },
      );
    }
  }
  return documents;
}
