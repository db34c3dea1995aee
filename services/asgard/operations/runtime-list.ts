import { z } from 'zod';
import { EXPLORER_VERSION } from '../runtime/runtime.ts';
import { defineOperation, target } from './operation.ts';

export const runtimeList = defineOperation({
  id: 'runtime.list',
  description: "List NornGate's own containers: gates, Asgards and Envoys. Without a runtime, none",
  safety: 'read_only',
  roles: ['norngate:admin'],
  input: z.strictObject({
    resource: z.string().optional().describe('Only the one with this resource_id'),
    target,
  }),
  async run({ runtime, target, environment }, { resource }) {
    if (!runtime) return [];
    const { provider } = runtime;
    const containers = (await runtime.list()).filter(({ id }) => (resource ?? id) === id);
    return containers.map(({ id, name, component, image, state, isReady, createdAt }) => ({
      contract_version: EXPLORER_VERSION,
      ref: { provider, target, kind: 'container', resource_id: id },
      ownership: 'platform',
      display_name: name,
      runtime_name: name,
      created_at: createdAt?.toISOString(),
      references: { image },
      relationship: { environment, component },
      state: { observed: state, ready: isReady },
    }));
  },
});
