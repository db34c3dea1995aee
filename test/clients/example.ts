import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { hashOf, keyOf } from '../support/config.ts';
import { configFile, up } from '../support/stack.ts';
import { until } from '../support/wait.ts';

/** Long enough to decide within on a busy machine, and short enough to wait out. */
const HOLD = '12s';

/** Runs an example as it ships, but for its keys, its upstream and how long a request is held. */
export async function startExample(name, upstream, secrets) {
  const text = readFileSync(join('examples', name, 'norngate.yaml'), 'utf8');
  const documents = parseAllDocuments(text).map((each) => each.toJS());
  for (const { kind, metadata, spec } of documents) {
    if (kind === 'GateConfig') spec.timeouts = { approval: HOLD };
    if (kind === 'Principal') spec.apiKeys = [hashOf(keyOf(metadata.name))];
    if (kind === 'Realm') spec.upstream = upstream;
  }
  const stack = await up(['--config', configFile(documents, secrets)]);
  const waiting = async () =>
    (await stack.asgard('/v1/approvals?state=pending', { as: 'sigrun' })).json.approvals;

  /** Waits until a call that is under way has asked for a person, and gives what that person sees. */
  async function held(call) {
    let ending;
    const note = (value) => (ending = { value });
    call.then(note, note);
    const approval = await until(async () => {
      const endedBefore = ending;
      const [first] = await waiting();
      if (!first && endedBefore) expect(endedBefore.value).toBe('held for a person');
      return first;
    });
    const decide = async (decision) => {
      expect((await stack.decide(approval.approvalId, decision)).status).toBe(200);
      return call;
    };
    return { ...approval, approve: () => decide('approve'), deny: () => decide('deny') };
  }
  return { ...stack, held, waiting };
}

/** The error of a call that must fail. */
export function failureOf(call) {
  return call.then(
    (value) => expect(value).toBe('a failure'),
    (error) => error,
  );
}
