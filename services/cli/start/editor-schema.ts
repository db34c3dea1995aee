// The configuration's JSON Schema. It must take all that the loader takes: a false alarm in an
// editor does more harm than a fault that is left for `config validate`.
import { z } from 'zod';
import { envelope, SPECS } from '../../core/config/schema.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

export function editorSchemaText(): string {
  // With a branch for each kind, an editor names the field at fault instead of six misfits.
  const kinds = Object.entries(SPECS).map(([kind, spec]) => {
    const mayBeEmpty = spec.safeParse({}).success;
    return {
      if: { properties: { kind: { const: kind } }, required: ['kind'] },
      // oxlint-disable-next-line unicorn/no-thenable -- JSON Schema's keyword
      then: {
        properties: {
          spec: { ...convert(spec), type: mayBeEmpty ? ['object', 'null'] : 'object' },
        },
        required: mayBeEmpty ? [] : ['spec'],
      },
    };
  });
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'A document of a NornGate configuration',
    ...convert(envelope),
    // A file may end in "---".
    type: ['object', 'null'],
    allOf: kinds,
  };
  // Zod refers only to what is recursive, and that is "any JSON".
  const inline = (key: string, value: unknown): unknown => (key === '$ref' ? undefined : value);
  return `${JSON.stringify(schema, inline, 2)}\n`;
}

function convert(schema: z.ZodType): JsonSchema {
  const converted = z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    override: ({ zodSchema, jsonSchema }) => widen(zodSchema, jsonSchema),
  });
  delete converted.$schema;
  delete converted.definitions;
  return converted;
}

/** Zod describes a value as it is after preparation. An editor sees it before. */
function widen({ _zod: { def } }: z.core.$ZodTypes, schema: JsonSchema): void {
  const replace = (other: JsonSchema): void => {
    for (const key of Object.keys(schema)) delete schema[key];
    Object.assign(schema, other);
  };
  if (def.type === 'pipe' && def.in._zod.def.type === 'transform') {
    if (schema.type === 'array') replace({ anyOf: [schema.items as JsonSchema, { ...schema }] });
    if (schema.type === 'string') Object.assign(schema, { type: ['string', 'number', 'boolean'] });
  }
  const isLowerCased = def.checks?.some((check) => check._zod.def.check === 'overwrite');
  if (isLowerCased && schema.pattern)
    schema.pattern = schema.pattern.replaceAll(/a-[fz]/g, (range) => range + range.toUpperCase());
}
