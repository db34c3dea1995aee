import type { VNode } from 'preact';
import { CAUSES, type Reason } from '../../../../core/problems/catalogue.ts';
import type { ResultOf } from '../../../operations/operation.ts';
import type { providerInspect } from '../../../operations/provider-inspect.ts';
import type { providerList } from '../../../operations/provider-list.ts';
import type { status } from '../../../operations/status.ts';
import { operate } from '../api/machine.ts';
import { useAction } from '../api/use-action.ts';
import { useLoad, type Load } from '../api/use-load.ts';
import { shortHash } from '../parts/format.ts';
import { Badge, Card, Facts } from '../parts/layout.tsx';
import { Loaded, Underway } from '../parts/states.tsx';
import { link } from '../route.ts';

type Inspected = ResultOf<typeof providerInspect>;

export function useStatus(): Load<ResultOf<typeof status>> {
  return useLoad('status', (signal) => operate<typeof status>('status', {}, { signal }));
}

export function Health(): VNode {
  const load = useStatus();
  const probes = useAction<Inspected[]>();
  const probe = (): void =>
    probes.run(async ({ onProgress }) => {
      load.reload();
      const { providers } = await operate<typeof providerList>('provider.list');
      const inspected: Inspected[] = [];
      for (const { provider } of providers) {
        onProgress?.({ stage: 'connecting', current: inspected.length, total: providers.length });
        inspected.push(await operate<typeof providerInspect>('provider.inspect', { provider }));
      }
      return inspected;
    });
  return (
    <Card
      title="Health"
      aside={load.value && <Badge of={load.value.ready ? 'ready' : 'stopped'} />}
    >
      <Loaded from={load} what="the status">
        {({ stoppedBy, version, snapshot, applications, suspended }) => (
          <>
            {stoppedBy && (
              <p class="notice bad">
                Writes do not pass: {stoppedBy}. {CAUSES[stoppedBy as Reason]?.detail}
              </p>
            )}
            <Facts
              of={{
                Version: version,
                Configuration: <code>{shortHash(snapshot)}</code>,
                Realms: String(applications.length),
                Suspended:
                  suspended.length > 0 ? (
                    <a href={link('operations')}>{suspended.length}</a>
                  ) : (
                    'nobody'
                  ),
              }}
            />
          </>
        )}
      </Loaded>
      {probes.result && (
        <ul class="rows">
          {probes.result.map(({ provider, reachable }) => (
            <li>
              <code>{provider}</code> <Badge of={reachable ? 'reachable' : 'unreachable'} />
            </li>
          ))}
        </ul>
      )}
      <Underway action={probes} />
      <div class="buttons">
        <button onClick={probe}>Check the connections</button>
      </div>
    </Card>
  );
}
