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

export function textAnswer(
  text: string,
  requestId: string,
  type = 'text/plain; charset=utf-8',
): Answer {
  return {
    status: 200,
    headers: [
      ['x-norngate-request-id', requestId],
      ['content-type', type],
    ],
    body: Buffer.from(text),
  };
}

export function jsonAnswer(value: unknown, requestId: string): Answer {
  return textAnswer(`${JSON.stringify(value)}\n`, requestId, 'application/json');
}
