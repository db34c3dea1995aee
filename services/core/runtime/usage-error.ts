/** A fault that the person at the terminal can mend. It is printed as it is, without a stack. */
export class UsageError extends Error {
  readonly exitCode: number = 2;
}
