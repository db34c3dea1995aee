// Loading, empty and failed: each says what to do.
import type { ComponentChildren, VNode } from 'preact';
import { Refused } from '../api/http.ts';
import type { ActionState } from '../api/use-action.ts';
import type { Load } from '../api/use-load.ts';
import { formatCount } from './format.ts';
import { Text } from './text.tsx';

const ASK_FOR_A_ROLE = ' Ask an admin for the role, or sign in as someone who has it.';
const ADVICE: Readonly<Record<string, string>> = {
  'role-missing': ASK_FOR_A_ROLE,
  'tenant-permission-denied': ASK_FOR_A_ROLE,
  'not-found': ' Check the link, and that you are signed in to its tenant.',
};

export function Failure({ error, retry }: { error: Error; retry?: () => void }): VNode {
  return (
    <div class="notice bad" role="alert">
      <p>
        <Text of={error.message} />
        {error instanceof Refused && ADVICE[error.reason]}
      </p>
      {retry && <button onClick={retry}>Try again</button>}
    </div>
  );
}

export function Loaded<Value>({
  from: { value, error, reload },
  what,
  children,
}: {
  from: Load<Value>;
  what: string;
  children: (value: Value) => ComponentChildren;
}): VNode {
  return (
    <>
      {error && <Failure error={error} retry={reload} />}
      {value !== undefined && children(value)}
      {value === undefined && !error && (
        <p class="loading" role="status">
          Loading {what}. Wait a moment…
        </p>
      )}
    </>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Done({ children }: { children: ComponentChildren }): VNode {
  return (
    <div class="notice good" role="status">
      <p>{children}</p>
    </div>
  );
}

/** An action's progress while it runs, and its error if it fails. */
export function Underway({ action }: { action: ActionState<unknown> }): VNode | null {
  if (action.error) return <Failure error={action.error} />;
  if (!action.isBusy) return null;
  const { stage = 'working', current, total } = action.progress ?? {};
  return (
    <div class="underway" role="status">
      {total ? (
        <progress aria-label={stage} value={current} max={total} />
      ) : (
        <progress aria-label={stage} />
      )}
      <span>
        {stage}
        {current !== undefined && ` ${formatCount(current)}`}
        {total !== undefined && ` of ${formatCount(total)}`}…
      </span>
    </div>
  );
}
