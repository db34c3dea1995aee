import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ResultOf } from '../../../operations/operation.ts';
import type { runtimeList } from '../../../operations/runtime-list.ts';
import { operate } from '../api/machine.ts';
import { useLoad } from '../api/use-load.ts';
import { Badge, Card, PageHead } from '../parts/layout.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { Text } from '../parts/text.tsx';
import { currentSession, isAdvertised } from '../session.ts';
import { Logs } from './logs.tsx';
import { TerminalView } from './terminal.tsx';

type Container = ResultOf<typeof runtimeList>[number];

function requestFor({ ref: { target, kind, resource_id: id } }: Container): object {
  return {
    context: { environment: currentSession().environment, target },
    resource_kind: kind,
    resource_id: id,
  };
}

export function Runtime(): VNode {
  const containers = useLoad('runtime', (signal) =>
    operate<typeof runtimeList>('runtime.list', {}, { signal }),
  );
  // Not in the address: a link must never start a shell.
  const [open, setOpen] = useState<{
    container: Container;
    view: 'Logs' | 'Terminal';
    turn: number;
  }>();
  const opener = (container: Container, view: 'Logs' | 'Terminal'): VNode => (
    <button
      aria-label={`${view} of ${container.display_name}`}
      onClick={() => setOpen({ container, view, turn: (open?.turn ?? 0) + 1 })}
    >
      {view}
    </button>
  );
  const View = open?.view === 'Logs' ? Logs : TerminalView;
  return (
    <>
      <PageHead title="Runtime" aside={<button onClick={containers.reload}>Refresh</button>}>
        NornGate's own containers. A log or a terminal stays open for up to five minutes.
      </PageHead>
      <Loaded from={containers} what="containers">
        {(list) =>
          list.length === 0 ? (
            <Empty title="No containers">
              Set NORNGATE_RUNTIME, and give NornGate's containers their labels.
            </Empty>
          ) : (
            <ul class="card rows" aria-label="Containers">
              {list.map((container) => (
                <li key={container.ref.resource_id}>
                  <span>
                    <strong>
                      <Text of={container.display_name} />
                    </strong>{' '}
                    <Badge of={container.state.observed} />{' '}
                    <small class="muted">
                      <Text
                        of={`${container.relationship.component} · ${container.references.image}`}
                      />
                    </small>
                  </span>
                  <span class="buttons">
                    {isAdvertised('streams.logs') && opener(container, 'Logs')}
                    {isAdvertised('streams.terminal') && opener(container, 'Terminal')}
                  </span>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
      {open && (
        <Card
          title={`${open.view} of ${open.container.display_name}`}
          aside={<button onClick={() => setOpen(undefined)}>Close</button>}
        >
          <View key={open.turn} request={requestFor(open.container)} />
        </Card>
      )}
    </>
  );
}
