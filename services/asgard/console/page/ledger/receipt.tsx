import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PublicKey } from '../../../../core/ledger/keys.ts';
import type { Receipt } from '../../../../core/ledger/record-schema.ts';
import type { Proof } from '../../../../core/ledger/verify-receipt.ts';
import { INVISIBLE } from '../../../../core/text/visible.ts';
import { call } from '../api/http.ts';
import { useAction } from '../api/use-action.ts';
import { useLoad } from '../api/use-load.ts';
import { Card } from '../parts/layout.tsx';
import { Loaded, Underway } from '../parts/states.tsx';
import type { Check } from './verify-receipt.ts';

export function ReceiptCard({ outcomeId }: { outcomeId: string }): VNode {
  const receipt = useLoad(outcomeId, (signal) =>
    call<Receipt>(`/v1/receipts/${outcomeId}`, { signal }),
  );
  return (
    <Card title="Receipt">
      <Loaded from={receipt} what="the receipt">
        {(issued) => <Verifier issued={issued} />}
      </Loaded>
    </Card>
  );
}

/** The same JSON, with what would be invisible in JSON's own escapes. */
function spelledOut(receipt: Receipt): string {
  return JSON.stringify(receipt, null, 2).replaceAll(INVISIBLE, (char) =>
    char.replaceAll(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
}

interface Verdict {
  readonly outcomeId: string;
  readonly checks: readonly Check[];
}

async function verify(text: string): Promise<Verdict> {
  const { checksOf, readReceipt } = await import('./verify-receipt.ts');
  const receipt = readReceipt(text);
  const [{ keys }, proof] = await Promise.all([
    call<{ keys: PublicKey[] }>('/v1/keys'),
    call<Proof>(`/v1/receipts/${receipt.outcomeId}/proof`),
  ]);
  return { outcomeId: receipt.outcomeId, checks: await checksOf(receipt, keys, proof) };
}

function Verifier({ issued }: { issued: Receipt }): VNode {
  const [text, setText] = useState(spelledOut(issued));
  const action = useAction<Verdict>();
  const { checks, outcomeId } = action.result ?? {};
  const isVerified = checks?.every(({ holds }) => holds);
  const [tone, verdict] = !isVerified
    ? ['bad', 'Not verified. Do not rely on this receipt.']
    : outcomeId === issued.outcomeId
      ? ['good', 'Verified']
      : ['wary', `This is another request's receipt. It is genuine, but for ${outcomeId}.`];
  return (
    <>
      <label>
        As Asgard issued it. To check a copy that you were given, paste it here.
        <textarea
          rows={9}
          spellcheck={false}
          readOnly={action.isBusy}
          value={text}
          onInput={({ currentTarget }) => {
            setText(currentTarget.value);
            action.reset();
          }}
        />
      </label>
      <div class="buttons">
        <button class="primary" onClick={() => action.run(() => verify(text))}>
          Verify in this browser
        </button>
      </div>
      <Underway action={action} />
      {checks && (
        <div class={`notice ${tone}`} role="status">
          <div>
            <strong>{verdict}</strong>
            <ul>
              {checks.map(({ claim, holds }) => (
                <li>
                  {holds ? '✓' : '✕ False:'} {claim}
                </li>
              ))}
            </ul>
          </div>
        </div>
      )}
    </>
  );
}
