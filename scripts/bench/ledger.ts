import { readFileSync } from 'node:fs';
import { Agent, request } from 'undici';
import type { ShownApproval } from '../../services/asgard/calls/approvals.ts';
import type { StackInfo } from '../../services/cli/stack/stack.ts';
import type { LedgerRecord } from '../../services/core/ledger/record.ts';
import { percentile } from './load.ts';

const CALLS = 21;

/** Reads a stack's ledger as its admin. Each call drains the sequencer, and leaves one record. */
export class Ledger {
  readonly #info: StackInfo;
  readonly #dispatcher: Agent;

  constructor(info: StackInfo) {
    this.#info = info;
    this.#dispatcher = new Agent({ connect: { ca: readFileSync(info.ca) } });
  }

  async size(): Promise<number> {
    return ((await this.#first('order=desc'))?.index ?? -1) + 1;
  }

  /** The median milliseconds of each kind of call. The oldest records, and none at all, take the longest to find. */
  async timeCalls(): Promise<[call: string, ms: number][]> {
    const oldest = await this.#first('order=asc');
    const outcome = await this.#first('order=asc&kind=outcome');
    const early = new Date(Date.parse(oldest?.timestamp ?? '') + 2000).toISOString();
    const paths = {
      'a proof': `/v1/receipts/${outcome?.outcomeId}/proof`,
      'a consistency proof': `/v1/consistency?from=1001&to=${await this.size()}`,
      'a receipt': `/v1/receipts/${outcome?.outcomeId}`,
      'the oldest record, by id': `/v1/audit/${oldest?.id}`,
      'an old payload': `/v1/audit/${outcome?.requestId}/payload`,
      'the newest 50': '/v1/audit',
      'the newest 1,000': '/v1/audit?limit=1000',
      '50 of an old time': `/v1/audit?to=${early}`,
      "50 of one principal's denials": '/v1/audit?principal=other-7&decision=deny',
      'none: an unknown principal': '/v1/audit?principal=nobody',
      'none: two common values': '/v1/audit?gate=arbitration&decision=deny',
      'none: five common values':
        '/v1/audit?kind=decision&gate=policy&decision=deny&principal=other-7&resource=record:popular',
    };
    const medians: [string, number][] = [];
    for (const [call, path] of Object.entries(paths)) {
      const times: number[] = [];
      while (times.length < CALLS) {
        const startedAt = performance.now();
        await this.#call(path);
        times.push(performance.now() - startedAt);
      }
      medians.push([call, percentile(times, 0.5)]);
    }
    return medians;
  }

  async pendingApprovals(cursor = ''): Promise<ShownApproval[]> {
    const { approvals, nextCursor } = (await this.#call(
      `/v1/approvals?state=pending&limit=1000${cursor}`,
    )) as { approvals: ShownApproval[]; nextCursor: string | null };
    return nextCursor
      ? [...approvals, ...(await this.pendingApprovals(`&cursor=${nextCursor}`))]
      : approvals;
  }

  approve(approvalId: string, token: string): Promise<unknown> {
    return this.#call(`/v1/approvals/${approvalId}`, '{"decision": "approve"}', token);
  }

  async #first(query: string): Promise<LedgerRecord | undefined> {
    return ((await this.#call(`/v1/audit?limit=1&${query}`)) as { records: LedgerRecord[] })
      .records[0];
  }

  async #call(path: string, json?: string, token = this.#info.adminToken): Promise<unknown> {
    const { statusCode, body } = await request(this.#info.asgard + path, {
      dispatcher: this.#dispatcher,
      method: json ? 'POST' : 'GET',
      headers: { token },
      body: json,
    });
    if (statusCode !== 200) throw new Error(`${path} failed: ${await body.text()}`);
    return body.json();
  }
}
