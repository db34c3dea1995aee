import { UsageError } from '../../core/runtime/usage-error.ts';

/** Here exit 1 means a denial or a failed case, so a faulty file must not give it too. */
export function orWrongCall<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(error.message) : error;
  }
}
