// An id becomes part of a path, so nothing else may pass for one.
import { UsageError } from '../../core/runtime/usage-error.ts';

export function recordId(id: string): string {
  if (/^re[cq]_\w+$/.test(id)) return id;
  throw new UsageError(
    'Give an id that begins with "rec_" or "req_". "norngate audit" lists them.',
  );
}

export function outcomeId(id: string): string {
  if (/^out_\w+$/.test(id)) return id;
  throw new UsageError('An outcome\'s id begins with "out_". "norngate outcomes" lists them.');
}
