import { findEnvoy } from '../../dist/services/cli/stack/envoy-binary.js';
import { findPostgres } from '../../dist/services/cli/stack/postgres-binaries.js';

/** Once, before the files that run side by side would each begin the same download. */
export default async function fetchParts() {
  process.env.ENVOY_BIN = await findEnvoy(console.error);
  await findPostgres(console.error);
}
