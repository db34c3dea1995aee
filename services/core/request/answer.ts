/** A lower-case name, and a value with one character for each byte. */
export type Header = readonly [name: string, value: string];

export interface Answer {
  readonly status: number;
  readonly headers: readonly Header[];
  readonly body: Buffer;
}

export function headerOf(answer: Answer, name: string): string | undefined {
  return answer.headers.find((header) => header[0] === name)?.[1];
}
