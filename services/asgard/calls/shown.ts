// The parts that approvals and payloads have in common.
import { z } from 'zod';
import type { Json } from '../../core/json/json.ts';

const state = z.unknown().describe('Null for a resource that does not exist') as z.ZodType<Json>;

export const bodyFields = { body: z.string(), bodyEncoding: z.enum(['utf8', 'base64']) };

export const previewSchema = z
  .object({
    before: state,
    after: state,
    changed: z.array(z.string()).readonly().describe('JSON pointers'),
  })
  .meta({ id: 'Preview' });
