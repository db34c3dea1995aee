import type { VNode } from 'preact';
import { operate } from '../api/machine.ts';
import { useAction } from '../api/use-action.ts';
import { useStatus } from '../overview/health.tsx';
import { Badge, Card, submitted } from '../parts/layout.tsx';
import { Done, Loaded, Underway } from '../parts/states.tsx';
import { Text } from '../parts/text.tsx';
import { isOffered } from '../session.ts';

export function Suspension(): VNode {
  const status = useStatus();
  const action = useAction<string>();
  const change = (verb: 'suspend' | 'resume', principal: string): void =>
    action.run(async () => {
      await operate(`principal.${verb}`, { principal });
      status.reload();
      return `${principal} ${verb === 'suspend' ? 'is suspended' : 'may call again'}.`;
    });
  const mayChange = isOffered('changes');
  return (
    <Card title="Suspend an agent">
      <p class="muted">
        Within a second, every gate refuses all that it sends or has waiting.{' '}
        {!mayChange && 'Ask an editor to do so.'}
      </p>
      {mayChange && (
        <form
          class="decide"
          onSubmit={submitted(({ principal = '' }) => change('suspend', principal.trim()))}
        >
          <label>
            Principal, as the ledger names it
            <input name="principal" required autocapitalize="off" spellcheck={false} />
          </label>
          <button class="danger">Suspend</button>
        </form>
      )}
      <Underway action={action} />
      {action.result && <Done>{action.result}</Done>}
      <Loaded from={status} what="who is suspended">
        {({ suspended }) =>
          suspended.length === 0 ? (
            <p class="muted">Nobody is suspended.</p>
          ) : (
            <ul class="rows" aria-label="Suspended">
              {suspended.map((name) => (
                <li key={name}>
                  <span>
                    <Text of={name} /> <Badge of="suspended" />
                  </span>
                  {mayChange && (
                    <button aria-label={`Resume ${name}`} onClick={() => change('resume', name)}>
                      Resume
                    </button>
                  )}
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
