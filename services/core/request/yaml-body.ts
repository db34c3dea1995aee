import { isMap, isScalar, isSeq, parseDocument } from 'yaml';

/** Parsing takes some hundred times as long as for JSON. */
const MAX_BYTES = 128 * 1024;
/** Go's parsers, and so Kubernetes, take more spellings than either version has. */
const GO_NUMBER = /^[-+]?(0x[\da-f]+|0o[0-7]+|0b[-+]?[01]+|(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?)$/i;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Throws on YAML that parsers read in different ways. Servers are divided between its two versions. */
export function yamlAsJson(bytes: Buffer): string {
  if (bytes.length > MAX_BYTES)
    throw new SyntaxError(`it is over ${MAX_BYTES} bytes, so send it as JSON`);
  const text = utf8.decode(bytes);
  // Version 1.1 takes these for line breaks.
  if (/[\u0085\u2028\u2029]|\r(?!\n)|^%/m.test(text))
    throw new SyntaxError('it has an unusual line break or a directive');
  const [old, current] = (['1.1', '1.2'] as const).map((version) => {
    const { contents, errors, warnings } = parseDocument(text, {
      version,
      // A repeated key is found later, in linear time.
      uniqueKeys: false,
      intAsBigInt: true,
      prettyErrors: false,
    });
    if (errors.length + warnings.length > 0) throw new SyntaxError('it is not one YAML document');
    return jsonOf(contents);
  });
  if (old !== current) throw new SyntaxError('quote each value such as no, on, 010 or a date');
  return current as string;
}

function jsonOf(node: unknown): string {
  if (node === null) return 'null';
  if (!(isMap(node) || isSeq(node) || isScalar(node)) || node.tag)
    throw new SyntaxError('it has an alias or a tag');
  if (isSeq(node)) return `[${node.items.map(jsonOf).join(',')}]`;
  if (isMap(node)) {
    const members = node.items.map(({ key, value }) => {
      if (!isScalar(key) || typeof key.value !== 'string')
        throw new SyntaxError('a key is not text');
      return `${jsonOf(key)}:${jsonOf(value)}`;
    });
    return `{${members.join(',')}}`;
  }
  const { value } = node;
  if (
    node.type === 'PLAIN' &&
    typeof value === 'string' &&
    GO_NUMBER.test(value.replaceAll('_', ''))
  )
    throw new SyntaxError('quote each value that looks like a number');
  if (typeof value === 'number' && !Number.isFinite(value))
    throw new SyntaxError('a number is not finite');
  // In parentheses, a date differs from the text that the other version reads.
  if (value instanceof Date) return '(date)';
  return typeof value === 'bigint' ? String(value) : JSON.stringify(value);
}
