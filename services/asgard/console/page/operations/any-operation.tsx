import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isJsonObject } from '../../../../core/json/json.ts';
import { readStrictJson } from '../../../../core/json/strict-json.ts';
import { Refused } from '../api/http.ts';
import { operate } from '../api/machine.ts';
import { useAction } from '../api/use-action.ts';
import { Badge, Card, submitted } from '../parts/layout.tsx';
import { Underway } from '../parts/states.tsx';
import { JsonBlock } from '../parts/text.tsx';
import { currentSession } from '../session.ts';

/** Whatever discovery lists, so that a new operation needs no new page. */
export function AnyOperation(): VNode {
  const { operations } = currentSession().discovery;
  const [id, setId] = useState('status');
  const action = useAction<unknown>();
  const chosen = operations.find((each) => each.id === id);
  const run = submitted(({ input = '', consent }) =>
    action.run(async (watching) =>
      operate(id, { ...readInput(input), ...(consent && { approval: true }) }, watching),
    ),
  );
  const details = action.error instanceof Refused && action.error.details;
  return (
    <Card title="Any operation" aside={chosen && <Badge of={chosen.safety.replace('_', ' ')} />}>
      <form class="stack" onSubmit={run}>
        <label>
          Operation
          <select
            value={id}
            onChange={({ currentTarget }) => {
              setId(currentTarget.value);
              action.reset();
            }}
          >
            {operations.map((each) => (
              <option value={each.id}>{each.id}</option>
            ))}
          </select>
        </label>
        <p class="muted">{chosen?.description}.</p>
        <label>
          Input, as JSON
          <textarea name="input" rows={2} spellcheck={false} placeholder="{}" />
        </label>
        {chosen?.confirmation_required && (
          <label key={id} class="check">
            <input name="consent" type="checkbox" required /> I know that this cannot be undone
          </label>
        )}
        <div class="buttons">
          <button>Run</button>
        </div>
      </form>
      <Underway action={action} />
      {(details || action.result !== undefined) && <JsonBlock of={details || action.result} />}
    </Card>
  );
}

function readInput(text: string): object {
  let fault = 'it is no object';
  try {
    const { rounded } = readStrictJson(new TextEncoder().encode(text.trim() || '{}'));
    if (isJsonObject(rounded)) return rounded;
  } catch (error) {
    fault = (error as Error).message;
  }
  throw new Error(`Correct the input: ${fault}.`);
}
