// Some stock clients show a refusal only if it has their own API's form.
import type { Realm } from '../config/snapshot.ts';
import { canonicalJson } from '../json/canonical-json.ts';
import { problemBody, type Refusal } from '../problems/refusal.ts';
import type { Answer, Header } from '../request/answer.ts';
import { readBody } from '../request/body.ts';
import type { GatedRequest } from '../request/intent.ts';
import { readMcp, TOOL_CALL, type McpMessage } from '../request/mcp.ts';
import { toolError } from './mcp.ts';

/**
 * Never Conflict or NotFound, on which kubectl and controllers act by themselves. They go by the code
 * where they do not know the reason, so a 409 must have one of Kubernetes' own.
 */
const KUBERNETES_REASONS: Readonly<Record<number, string>> = {
  400: 'BadRequest',
  403: 'Forbidden',
  408: 'ApprovalPending',
  409: 'Forbidden',
  413: 'RequestEntityTooLarge',
  429: 'TooManyRequests',
  503: 'ServiceUnavailable',
};

/** Octokit asks for these types. It reads no problem+json, and shows only a body's `message`. */
const GITHUB_TYPE = /^application\/vnd\.github\b/i;

/** Leaves any answer but a refusal of our own as it is. */
export function inDialect(answer: Answer, realm: Realm, request: GatedRequest): Answer {
  const { problem, status } = answer;
  if (!problem) return answer;
  const message = sentence(problem.refusal, problem.requestId);
  const call = realm.protocol === 'mcp' ? toolCallOf(request) : undefined;
  if (call?.id !== undefined) return asJson(answer, 200, toolError(call.id, message));
  if (GITHUB_TYPE.test(request.headers.get('accept') ?? ''))
    return asJson(answer, status, { ...problemBody(problem.refusal, problem.requestId), message });
  if (realm.errors !== 'kubernetes') return answer;
  return asJson(answer, status, {
    kind: 'Status',
    apiVersion: 'v1',
    metadata: {},
    status: 'Failure',
    code: status,
    reason: KUBERNETES_REASONS[status] ?? 'InternalError',
    message,
  });
}

function sentence(
  { reason, message, options: { approvalId } }: Refusal,
  requestId: string,
): string {
  return `NornGate: ${message} (${[reason, approvalId, requestId].filter(Boolean).join(', ')})`;
}

function toolCallOf(request: GatedRequest): McpMessage | undefined {
  try {
    const message = readMcp(request, () => readBody(request));
    return message.method === TOOL_CALL ? message : undefined;
  } catch {
    return undefined;
  }
}

function asJson({ headers }: Answer, status: number, body: object): Answer {
  return {
    status,
    headers: headers.map(([name, value]): Header => [
      name,
      name === 'content-type' ? 'application/json' : value,
    ]),
    body: Buffer.from(`${canonicalJson(body)}\n`),
  };
}
