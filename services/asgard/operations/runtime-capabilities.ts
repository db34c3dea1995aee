import { z } from 'zod';
import { EXPLORER_VERSION } from '../runtime/runtime.ts';
import { defineOperation, READERS, target } from './operation.ts';

export const runtimeCapabilities = defineOperation({
  id: 'runtime.capabilities',
  description: "Tell what Asgard can do with NornGate's own containers",
  safety: 'read_only',
  roles: READERS,
  input: z.strictObject({ target }),
  run: ({ runtime, target }) => ({
    contract_version: EXPLORER_VERSION,
    provider: runtime?.provider ?? 'none',
    target,
    capabilities: [
      ...(runtime ? ['resources.inspect', 'logs'] : []),
      ...(runtime?.allowsExec ? ['container.exec', 'container.terminal'] : []),
    ],
    resource_kinds: runtime ? ['container'] : [],
  }),
});
