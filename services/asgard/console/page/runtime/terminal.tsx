import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { useLoad } from '../api/use-load.ts';
import { Failure } from '../parts/states.tsx';

export function TerminalView({ request }: { request: object }): VNode {
  const screen = useRef<HTMLDivElement>(null);
  const { value: exitCode, error } = useLoad('terminal', async (signal) => {
    const { runTerminal } = await import('./run-terminal.ts');
    return runTerminal(screen.current as HTMLElement, request, signal);
  });
  return (
    <>
      <div class="screen">
        <div ref={screen} />
      </div>
      {error ? (
        <Failure error={error} />
      ) : (
        <p class="muted" role="status">
          {exitCode === undefined
            ? 'Type as in any shell. Shift+Tab leaves it.'
            : `The shell ended with ${exitCode}. Open the terminal again for a new one.`}
        </p>
      )}
    </>
  );
}
