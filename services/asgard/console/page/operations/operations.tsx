import type { VNode } from 'preact';
import type { ledgerVerify } from '../../../operations/ledger-verify.ts';
import type { ResultOf } from '../../../operations/operation.ts';
import { operate } from '../api/machine.ts';
import { useAction } from '../api/use-action.ts';
import { counted } from '../parts/format.ts';
import { Card, PageHead } from '../parts/layout.tsx';
import { Done, Underway } from '../parts/states.tsx';
import { isOffered } from '../session.ts';
import { AnyOperation } from './any-operation.tsx';
import { Configuration } from './configuration.tsx';
import { Suspension } from './suspension.tsx';

export function Operations(): VNode {
  return (
    <>
      <PageHead title="Operations">
        Each runs in Asgard, under your roles, and is recorded.
      </PageHead>
      <div class="columns">
        {isOffered('status') && <Suspension />}
        {isOffered('verification') && <Verification />}
        {isOffered('installation') && <Configuration />}
        <AnyOperation />
      </div>
    </>
  );
}

function Verification(): VNode {
  const action = useAction<ResultOf<typeof ledgerVerify>>();
  return (
    <Card title="Verify the ledger">
      <p class="muted">Asgard checks every record against the chain and its signed checkpoint.</p>
      <div class="buttons">
        <button
          onClick={() =>
            action.run((watching) => operate<typeof ledgerVerify>('ledger.verify', {}, watching))
          }
        >
          Verify every record
        </button>
      </div>
      <Underway action={action} />
      {action.result && <Done>The ledger is whole: {counted(action.result.size, 'record')}.</Done>}
    </Card>
  );
}
