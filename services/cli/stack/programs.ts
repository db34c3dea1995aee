import { dirname } from 'node:path';
import { Client } from 'undici';
import { packageFile } from '../../core/runtime/package-file.ts';
import { authorityIn } from './certificates.ts';
import type { Program } from './child.ts';
import { ENVOY_ARGS } from './envoy-binary.ts';
import { LOOPBACK } from './ports.ts';

const PROBE_TIMEOUT_MS = 5000;
/** When a listener changes, its connections end after their next answer, and no request is cut off. */
const DRAIN_ARGS = ['--drain-strategy', 'immediate', '--drain-time-s', '10000'];
/** The settings that a stack leaves to whoever starts it. */
const PASSED_ON = /^NORNGATE_(MAX_BACKLOG$|RUNTIME)/;

/** A service as production runs it: `norngate serve`, set by variables. */
export function serviceProgram(
  name: string,
  service: 'gate' | 'asgard',
  probesPort: number,
  variables: Record<string, string>,
): Program {
  const probes = `${LOOPBACK}:${probesPort}`;
  const inherited = Object.entries(process.env).filter(
    ([key]) => !key.startsWith('NORNGATE_') || PASSED_ON.test(key),
  );
  const bundle = service === 'asgard' && variables.NORNGATE_TLS_CA;
  const ofStack = {
    NORNGATE_ENVIRONMENT: 'dev',
    NORNGATE_PROBES: probes,
    // The development CA is Asgard's to rotate.
    ...(bundle && { NORNGATE_CA_KEY: authorityIn(dirname(bundle)).key }),
  };
  return {
    name,
    command: process.execPath,
    args: [packageFile('dist/services/cli/main.js'), 'serve', service],
    options: {
      env: {
        ...Object.fromEntries(inherited),
        ...variables,
        ...ofStack,
      },
    },
    probe: () => fetchText(`http://${probes}`, '/readyz'),
  };
}

export function envoyProgram(
  binary: string,
  configFile: string,
  adminSocket: string,
  workers: number,
): Program {
  return {
    name: 'envoy',
    command: binary,
    args: [
      ...ENVOY_ARGS,
      '--concurrency',
      String(workers),
      '--config-path',
      configFile,
      ...DRAIN_ARGS,
    ],
    // Ready means that it listens, and has checked the health of every gate once.
    probe: () => fetchText('http://envoy', '/ready', adminSocket),
  };
}

export async function fetchText(
  origin: string,
  path: string,
  socketPath?: string,
): Promise<string> {
  const client = new Client(origin, { socketPath, headersTimeout: PROBE_TIMEOUT_MS });
  try {
    const { statusCode, body } = await client.request({ method: 'GET', path });
    const text = await body.text();
    if (statusCode !== 200) throw new Error(`${path} answered ${statusCode}`);
    return text;
  } finally {
    await client.destroy();
  }
}
