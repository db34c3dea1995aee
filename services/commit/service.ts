import { status as grpcStatus, type ServerDuplexStream } from '@grpc/grpc-js';
import { openAdmission, type Admission } from '../core/envoy/admission.ts';
import { AUTHZ_FILTER, OUR_REPLY } from '../core/envoy/contract.ts';
import {
  readHeaders,
  serviceDefinition,
  type GrpcService,
  type HeaderList,
  type Strings,
} from '../core/envoy/grpc.ts';
import { Refusal } from '../core/problems/refusal.ts';
import type { Answer } from '../core/request/answer.ts';
import { Capacity } from '../core/runtime/capacity.ts';
import type { GateCore } from '../core/runtime/core.ts';
import { Presence } from '../core/runtime/presence.ts';
import type { Keyring } from '../core/store/keyring.ts';
import { commitWrite } from './commit.ts';

import { keepRecovering } from './recovery.ts';
import type { Commit } from './write.ts';

/** About 8,000 small writes, running or waiting. Past it a write gets 503 at once. */
const MAX_WRITE_BYTES = 128 * 1024 * 1024;
const APPEND = { value: true };
const BODILESS = [204, 304];

interface ProcessingRequest {
  readonly requestHeaders?: { readonly headers?: HeaderList };
  readonly metadataContext?: { readonly filterMetadata?: Readonly<Record<string, Strings>> };
}

/**
 * Envoy's ext_proc service: G3 and G4. It gets one message for a write and answers the caller
 * itself. It never marks a write for Envoy to forward.
 */
export function commitService(core: GateCore): GrpcService {
  const commit: Commit = { ...core, capacity: new Capacity(MAX_WRITE_BYTES) };
  const running = new Set<Promise<void>>();
  keepRecovering(core);

  function process(call: ServerDuplexStream<ProcessingRequest, object>): void {
    const presence = new Presence();
    let isAnswered = false;
    const answer = async (message: ProcessingRequest): Promise<void> => {
      const result = await commitWrite(commit, () => admissionOf(core.keyring, message), presence);
      if (presence.isGone) return;
      call.write(toResponse(result));
      isAnswered = true;
    };
    // To Envoy, a stream that ends well without an answer means "forward it".
    const abort = (): void => void call.emit('error', { code: grpcStatus.ABORTED });
    call.once('data', (message: ProcessingRequest) => {
      const work = answer(message)
        .catch(abort)
        .finally(() => running.delete(work));
      running.add(work);
    });
    call.on('cancelled', presence.leave);
    call.on('end', () => {
      presence.leave();
      if (isAnswered) call.end();
      else abort();
    });
  }

  return {
    definition: serviceDefinition('ext_proc.proto', 'envoy.service.ext_proc.v3.ExternalProcessor'),
    handlers: { Process: process },
    drained: () => Promise.all(running),
  };
}

function admissionOf(keyring: Keyring, message: ProcessingRequest): Admission {
  const admission = openAdmission(keyring, message.metadataContext?.filterMetadata?.[AUTHZ_FILTER]);
  const { method, authority, target, headers } = admission.request;
  const judged = [
    [':method', method],
    [':authority', authority],
    [':path', target],
    ...headers,
  ] as const;
  const seen = readHeaders(message.requestHeaders?.headers);
  // The body is not shown again: it is the admission's own that is sent.
  if (judged.some(([name, value]) => seen.get(name) !== value && !name.startsWith('x-envoy-')))
    throw new Refusal('admission-invalid');
  return admission;
}

function toResponse({ status, headers, body }: Answer): object {
  const seen = new Set<string>();
  const setHeaders = headers.map(([key, value]) => {
    // The first of a name replaces what Envoy made up, such as a content type.
    const append = seen.has(key) ? APPEND : undefined;
    seen.add(key);
    return { header: { key, rawValue: Buffer.from(value, 'latin1') }, append };
  });
  return {
    immediateResponse: {
      status: { code: status },
      headers: { setHeaders },
      body: BODILESS.includes(status) ? undefined : body,
      details: OUR_REPLY,
    },
  };
}
