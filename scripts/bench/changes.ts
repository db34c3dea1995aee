import { request } from 'undici';
import { pollUntil } from '../../services/cli/stack/poll.ts';
import type { StackInfo } from '../../services/cli/stack/stack.ts';
import type { StateFolder } from '../../services/cli/stack/state-folder.ts';
import { newApiKey } from '../../services/core/identity/api-key.ts';
import { gateConfig, type Setup } from './setup.ts';

const CHANGES = 5;

/** Saves a configuration with a new key and host. Gives the longest time until they pass through Envoy. */
export async function timeChanges(
  state: StateFolder,
  { gateway }: StackInfo,
  setup: Setup,
): Promise<number> {
  let longestMs = 0;
  for (let change = 0; change < CHANGES; change++) {
    const [apiKey, host] = [newApiKey(), `host-${setup.crowd}-${change}`];
    state.write('norngate.yaml', gateConfig({ ...setup, apiKey, host }));
    const savedAt = performance.now();
    await pollUntil(async () => {
      const { statusCode, body } = await request(`${gateway}/records/1`, {
        headers: { host, authorization: `Bearer ${apiKey}` },
      });
      await body.dump();
      return statusCode === 200 || undefined;
    }, 60_000);
    longestMs = Math.max(longestMs, performance.now() - savedAt);
  }
  return longestMs;
}
