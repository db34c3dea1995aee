// The whole story, on each example configuration with nothing changed but keys and upstream.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { hashOf, keyOf } from './support/config.ts';
import { expectProblem } from './support/http.ts';
import { norngate, tempFolder } from './support/processes.ts';
import { leafHash, verifiesWithTweetnacl } from './support/receipts.ts';
import { answersByReplica, configFile, up } from './support/stack.ts';
import { startUpstream } from './support/upstream.ts';
import { times, until } from './support/wait.ts';

const EXAMPLES = ['examples/quickstart/norngate.yaml', process.env.EXTRA_EXAMPLE].filter(Boolean);

describe.each(EXAMPLES)('%s', (file) => {
  let stack, upstream;
  beforeAll(async () => {
    upstream = await startUpstream();
    const documents = parseAllDocuments(readFileSync(file, 'utf8')).map((yaml) => yaml.toJS());
    for (const { kind, metadata, spec } of documents) {
      if (kind === 'Principal') spec.apiKeys = [hashOf(keyOf(metadata.name))];
      if (kind === 'Realm') spec.upstream = upstream.url;
    }
    const secrets = tempFolder({ 'crm-token': 'the-crm-token\n' });
    stack = await up(['--config', configFile(documents), '--secrets', secrets], { replicas: 2 });
  });

  test('is valid as it stands, as a file and as a folder', async () => {
    const [asFile, asFolder] = await Promise.all(
      [file, join(dirname(file))].map((path) => norngate(['config', 'validate', path])),
    );
    expect(asFile).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('1 realm, 3 rules'),
    });
    expect(asFolder.stdout.split('snapshot')[1]).toBe(asFile.stdout.split('snapshot')[1]);
  });

  test('a write passes with the verdict headers, and its retry is the stored answer', async () => {
    const write = () =>
      stack.write('/records/4471', '{"field": "value"}', {
        key: 'idem_abc123',
        headers: { host: 'app.norngate.com' },
      });
    const first = await write();
    expect(first.status).toBe(200);
    expect(first.headers).toMatchObject({
      'x-norngate-request-id': expect.stringMatching(/^req_/),
      'x-norngate-verdict': 'allow',
      'x-norngate-outcome-id': expect.stringMatching(/^out_/),
      link: `</v1/receipts/${first.outcomeId}>; rel="receipt"`,
    });
    expect(first.headers['idempotent-replayed']).toBeUndefined();

    const again = await write();
    expect([again.status, again.text, again.outcomeId]).toEqual([200, first.text, first.outcomeId]);
    expect(again.headers['idempotent-replayed']).toBe('true');
    expect(upstream.writes('/records/4471').map(({ headers }) => headers.authorization)).toEqual([
      'Bearer the-crm-token',
    ]);
  });

  test('fifty at once over two replicas make one write', async () => {
    const before = await answersByReplica(stack);
    const answers = await times(50, () =>
      stack.write('/records/50', { field: 'x' }, { key: 'crowd' }),
    );
    expect(
      new Set(answers.map(({ status, outcomeId, text }) => [status, outcomeId, text].join())).size,
    ).toBe(1);
    expect(answers[0].status).toBe(200);
    expect(upstream.writes('/records/50')).toHaveLength(1);
    const after = await answersByReplica(stack);
    expect(after.map((count, at) => count > before[at])).toEqual([true, true]);
  });

  test('a refund over 50 waits, is approved, commits once and leaves evidence', async () => {
    const held = stack.write('/refunds', { amount: 120 }, { key: 'refund' });
    const { approvalId } = await stack.pending({ amount: 120 });
    expect(upstream.writes('/refunds')).toHaveLength(0);
    expect((await stack.decide(approvalId, 'approve')).json.state).toBe('approved');
    const refund = await held;
    const retry = await stack.write('/refunds', { amount: 120 }, { key: 'refund' });
    expect([refund.status, retry.status, retry.outcomeId]).toEqual([200, 200, refund.outcomeId]);
    expect(upstream.writes('/refunds')).toHaveLength(1);

    const receipt = await stack.receiptOf(refund);
    const keys = (await stack.asgard('/v1/keys', { as: 'huginn' })).json;
    expect(receipt).toMatchObject({
      outcomeId: refund.outcomeId,
      requestId: refund.requestId,
      resource: 'refund',
      billable: true,
      approvedBy: ['sigrun'],
    });
    expect(verifiesWithTweetnacl(receipt, keys)).toBe(true);
    expect(verifiesWithTweetnacl({ ...receipt, billable: false }, keys)).toBe(false);

    const records = await stack.recordsOf(refund);
    expect(records.map(({ kind, decision }) => `${kind} ${decision}`)).toEqual([
      'approval null',
      'approval allow',
      'decision allow',
      'outcome allow',
    ]);
    expect(records[3].trace.map(({ gate }) => gate)).toEqual([
      'ingress',
      'policy',
      'approval',
      'sandbox',
      'arbitration',
    ]);
    expect([receipt.hash, receipt.prev_hash]).toEqual([leafHash(records[3]), records[3].prev_hash]);
  });

  test('a refund up to 50 needs nobody, and one over 10,000 is denied', async () => {
    const small = await stack.write('/refunds', { amount: 50 });
    expect((await stack.recordsOf(small))[0].trace[2]).toEqual({
      gate: 'approval',
      decision: 'allow',
      reason: 'standing',
    });
    expectProblem(await stack.write('/refunds', { amount: 10_001 }), 403, 'denied-by-rule', {
      detail: expect.stringContaining('10,000'),
    });
  });

  test('each of the nine problem types comes through Envoy, and nothing is written', async () => {
    const writesBefore = upstream.writes().length;
    const expectType = (answer, status, type, gate) =>
      expectProblem(answer, status, answer.json.reason, {
        type: `urn:norngate:error:${type}`,
        gate,
      });

    expectType(
      await stack.write('/records/1', {}, { key: null }),
      400,
      'malformed-request',
      'ingress',
    );
    expectType(
      await stack.write('/records/1', {}, { as: null }),
      401,
      'unauthenticated',
      'ingress',
    );
    expectType(await stack.write('/models/1', {}), 403, 'policy-denied', 'policy');
    const waiting = await stack.write(
      '/refunds',
      { amount: 900 },
      { headers: { prefer: 'wait=1' } },
    );
    expectType(waiting, 408, 'approval-timeout', 'approval');
    await stack.decide(waiting.json.approvalId, 'deny');
    expectType(await stack.write('/refunds', { amount: 900 }), 403, 'approval-denied', 'approval');
    expectType(
      await stack.write('/records/4471', { field: 'other' }, { key: 'idem_abc123' }),
      409,
      'write-conflict',
      'arbitration',
    );
    expectType(await stack.write('/records/1', { credit: -1 }), 500, 'sandbox-failure', 'sandbox');

    const limited = await until(
      async () =>
        (await times(200, () => stack.write('/models/1', {}))).find(({ status }) => status === 429),
      60_000,
    );
    expectType(limited, 429, 'rate-limited', 'ingress');
    expect(limited.headers['retry-after']).toBe('1');

    for (const pid of stack.info().pids.gate) process.kill(pid, 'SIGKILL');
    expectType(await stack.write('/records/1', {}), 503, 'gate-unavailable', 'ingress');
    expect(upstream.writes()).toHaveLength(writesBefore);
  });
});
