import { describe } from '../operations/operation.ts';
import { OPERATIONS } from '../operations/registry.ts';
import { BASE_PATH, ENVIRONMENT_HEADER } from './addresses.ts';
import type { Binding } from './binding.ts';
import { execute, followExecution, getExecution } from './executions/bindings.ts';
import { exec, logs } from './streams/bindings.ts';
import {
  attachTerminal,
  closeTerminal,
  openTerminal,
  typeInTerminal,
} from './streams/terminals.ts';
import { V1, type Discovery } from './wire.ts';

const ALWAYS = [
  'operations.discovery',
  'operations.execute',
  'operations.events',
  'streams.logs.boundary',
  'streams.exec.boundary',
];

const discovery: Binding = {
  name: 'discovery',
  method: 'get',
  path: '/discovery',
  action: 'machine.discover',
  serve({ environment, runtime }) {
    const json: Discovery = {
      ...V1,
      execution_version: 'v1',
      operations: OPERATIONS.map(describe),
      capabilities: [
        ...ALWAYS,
        ...(runtime ? ['streams.logs'] : []),
        ...(runtime?.allowsExec ? ['streams.exec', 'streams.terminal'] : []),
      ],
      http: Object.fromEntries(
        BINDINGS.map(({ name, method, path, protocol }) => [
          name,
          { href: BASE_PATH + path, method: method.toUpperCase(), protocol },
        ]),
      ),
    };
    return { status: 200, headers: { [ENVIRONMENT_HEADER]: environment }, json };
  },
};

export const BINDINGS: readonly Binding[] = [
  discovery,
  execute,
  getExecution,
  followExecution,
  logs,
  exec,
  openTerminal,
  attachTerminal,
  typeInTerminal,
  closeTerminal,
];
