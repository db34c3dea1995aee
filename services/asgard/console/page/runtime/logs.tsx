import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { chunksOf, sendTo, textOf } from '../api/machine.ts';
import { useLoad } from '../api/use-load.ts';
import { Failure } from '../parts/states.tsx';
import { Text } from '../parts/text.tsx';

const TAIL_LINES = 500;
const MAX_SHOWN_LENGTH = 128 * 1024;

export function Logs({ request }: { request: object }): VNode {
  const [text, setText] = useState('');
  const following = useLoad('logs', async (signal) => {
    setText('');
    const response = await sendTo('logs', {
      body: { ...request, tail: TAIL_LINES, follow: true },
      signal,
    });
    for await (const chunk of chunksOf(textOf(response)))
      setText((shown) => (shown + chunk).slice(-MAX_SHOWN_LENGTH));
    return 'The stream has ended. Open the logs again for more.';
  });
  return (
    <>
      <div class="screen log" role="log" aria-label="Log" tabIndex={0}>
        <pre>
          <Text of={text} />
        </pre>
      </div>
      {following.error ? (
        <Failure error={following.error} retry={following.reload} />
      ) : (
        <p class="muted" role="status">
          {following.value ?? 'Following. New lines appear as they are written.'}
        </p>
      )}
    </>
  );
}
