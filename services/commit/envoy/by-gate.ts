// `delivery: gate`: G4 sends the write itself, and answers through Envoy.
import { MAX_STORED_BYTES } from '../../core/store/stored-answer.ts';
import { sendOrStream } from '../../core/upstream/send.ts';
import type { Carrier } from '../write.ts';
import type { Call } from './call.ts';
import { rawHeader } from './messages.ts';

export function byGate(call: Call): Carrier {
  return async (outgoing) => {
    const sent = await sendOrStream({ ...outgoing, maxAnswerBytes: MAX_STORED_BYTES });
    if (sent.kind !== 'streaming') return sent;
    const { head, body, over } = sent;
    const pass = (part: object): Promise<void> =>
      call.stream({ streamedImmediateResponse: part }, over);
    return {
      kind: 'streaming',
      head,
      async relay({ status, headers }, onChunk) {
        const list = [[':status', String(status)] as const, ...headers].map(rawHeader);
        await pass({ headersResponse: { headers: { headers: list } } });
        try {
          for await (const chunk of body as AsyncIterable<Buffer>) {
            onChunk(chunk);
            await pass({ bodyResponse: { body: chunk } });
          }
        } catch {
          return undefined;
        }
        return () =>
          call.finish({ streamedImmediateResponse: { bodyResponse: { endOfStream: true } } });
      },
    };
  };
}
